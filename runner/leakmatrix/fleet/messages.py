"""The messages between the runner and a worker."""

from dataclasses import dataclass
from pathlib import Path

from leakmatrix.engines.api import BaseImageSpec
from leakmatrix.execute.options import RunOptions
from leakmatrix.execute.outcomes import Batch, Outcome
from leakmatrix.fleet.file_transfer import FileSet
from leakmatrix.stacks.cache import digest
from leakmatrix.stacks.lock import Entries

SETTINGS = "settings"


def metadata_key(run: str) -> str:
    """Returns the key under which the scheduler's metadata holds a run's settings and files.

    It is also the key of a task, so the scheduler drops the data when the runner disconnects or dies.
    """
    return f"run-{run}"


@dataclass(frozen=True)
class RunSettings:
    """The settings that all of a run's requests share."""

    options: RunOptions
    locked: Entries
    base_spec: BaseImageSpec


@dataclass(frozen=True)
class BatchRequest:
    """Asks a worker to measure one batch."""

    run: str
    batch: Batch
    file_sets: dict[Path, FileSet]
    """The files that the jobs need, by their path on the runner."""

    @property
    def components(self) -> set[str]:
        """A name for each component that a host must fetch. The names are the same in every run."""
        return {
            digest("component", axis, version, self.file_sets[Path(source.path)] if source.path else source)
            for job in self.batch.jobs
            for axis, version in job.stack.items()
            for source in [job.sources[axis]]
        }


@dataclass(frozen=True)
class BatchReply:
    outcomes: list[Outcome]
    engine: str
    engine_reason: str
    learned: Entries
