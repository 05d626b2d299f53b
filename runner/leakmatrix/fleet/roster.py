"""What a worker says about itself. It does so in Dask resources, which tasks then ask for."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version

from leakmatrix.model.bundled import own_version

_BUILD, _HOST, _GPU = "leakmatrix ", "on host ", "with GPU "

Resources = dict[str, float]


def build() -> str:
    """Tasks travel as pickles, so all members of a fleet must agree in this."""
    python = "{}.{}".format(*sys.version_info)
    return f"{own_version()} (Dask {version('distributed')}, Python {python})"


def resources(host: str | None = None, gpu_model: str | None = None) -> Resources:
    """A worker has one of each, and every task takes the first: so a worker runs one task at a time."""
    named = {_BUILD: build(), _HOST: host, _GPU: gpu_model}
    return {kind + name: 1 for kind, name in named.items() if name}


@dataclass(frozen=True)
class Member:
    """One worker."""

    address: str
    offers: Mapping[str, float]

    def _named(self, kind: str) -> str | None:
        return next((name.removeprefix(kind) for name in self.offers if name.startswith(kind)), None)

    @property
    def build(self) -> str | None:
        """None for a Dask worker that is not leakmatrix's."""
        return self._named(_BUILD)

    @property
    def host(self) -> str:
        return self._named(_HOST) or self.address

    @property
    def gpu_model(self) -> str | None:
        return self._named(_GPU)

    def has(self, wanted: Resources) -> bool:
        return wanted.keys() <= self.offers.keys()
