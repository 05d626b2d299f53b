"""What travels between the runner and a worker."""

from dataclasses import dataclass
from pathlib import Path

from leakmatrix.engines.api import BaseImageSpec
from leakmatrix.execute.options import RunOptions
from leakmatrix.execute.outcomes import Batch, Outcome
from leakmatrix.fleet.file_transfer import Parcel
from leakmatrix.stacks.cache import digest
from leakmatrix.stacks.lock import Entries

SETTINGS = "settings"


def shelf(run: str) -> str:
    """The key of the scheduler's metadata that holds a run's settings and parcels, each only once.

    It is also the key of a task, so the scheduler drops it when the runner goes, however it goes.
    """
    return f"shelf-{run}"


@dataclass(frozen=True)
class Settings:
    """What all of a run's orders share."""

    options: RunOptions
    locked: Entries
    base_spec: BaseImageSpec


@dataclass(frozen=True)
class Order:
    run: str
    batch: Batch
    parcels: dict[Path, Parcel]
    """By the path that the jobs know them by."""

    @property
    def components(self) -> set[str]:
        """A name for each thing that a host must fetch. It does not change from run to run."""
        return {
            digest("component", axis, version, self.parcels[Path(source.path)] if source.path else source)
            for job in self.batch.jobs
            for axis, version in job.stack.items()
            for source in [job.sources[axis]]
        }


@dataclass(frozen=True)
class Reply:
    outcomes: list[Outcome]
    engine: str
    engine_reason: str
    learned: Entries
