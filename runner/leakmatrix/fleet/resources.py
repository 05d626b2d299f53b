"""Describes each worker with Dask resources: its build, its host and its GPU model. Tasks ask for these."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version

from leakmatrix.model.bundled import own_version

_BUILD, _HOST, _GPU = "leakmatrix ", "on host ", "with GPU "

Resources = dict[str, float]


def build_id() -> str:
    """Returns the versions that a whole fleet must share, because tasks travel as pickles."""
    python = "{}.{}".format(*sys.version_info)
    return f"{own_version()} (Dask {version('distributed')}, Python {python})"


def resources(host: str | None = None, gpu_model: str | None = None) -> Resources:
    """Returns one unit of each resource.

    Every task takes the build's unit, so a worker runs one at a time.
    """
    named = {_BUILD: build_id(), _HOST: host, _GPU: gpu_model}
    return {kind + name: 1 for kind, name in named.items() if name}


@dataclass(frozen=True)
class WorkerInfo:
    """A worker as the scheduler lists it."""

    address: str
    offers: Mapping[str, float]

    def _named(self, kind: str) -> str | None:
        return next((name.removeprefix(kind) for name in self.offers if name.startswith(kind)), None)

    @property
    def build_id(self) -> str | None:
        """The worker's build, or None for a Dask worker that is not a leakmatrix worker."""
        return self._named(_BUILD)

    @property
    def host(self) -> str:
        return self._named(_HOST) or self.address

    @property
    def gpu_model(self) -> str | None:
        return self._named(_GPU)

    def has(self, wanted: Resources) -> bool:
        return wanted.keys() <= self.offers.keys()
