"""What a measurement must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from typing_extensions import Self

from leakmatrix.drivers.api import ReadyCase
from leakmatrix.drivers.registry import driver_for
from leakmatrix.engines.gpus import Gpu
from leakmatrix.measurements.endings import failure, not_measurable
from leakmatrix.model.differences import Difference
from leakmatrix.model.results import Measure, Result
from leakmatrix.model.samples import Ending, Samples

_NO_LEAKS = "Leaks were not measured."


class Measurement(ABC):
    """An instance measures one case in one cell."""

    name: Measure
    """Its word under `measure` in matrix.yaml."""
    runs_alone = False
    """Whether it needs the whole host. A case's cells are then recorded together, after all others."""
    counts_cuda_calls = False
    """Whether its cell needs CUPTI."""

    def __init__(self, case: ReadyCase) -> None:
        self.driver, self.settings = driver_for(case), case.settings
        self.libraries: set[str] = set()
        """The paths of the shared libraries that the measured processes loaded."""
        self.samples: Samples | None = None
        """What is stored beside the result."""

    @classmethod
    @abstractmethod
    def record(cls, cells: Sequence[Self], gpu: Gpu | None) -> None:
        """Runs the case in each of these cells, which have the GPU to themselves."""

    @abstractmethod
    def judge(self, result: Result) -> Result:
        """Adds what was recorded to the result of the measurements before it."""

    @staticmethod
    @abstractmethod
    def compare(before: Result, after: Result) -> Iterable[Difference]:
        """Says how two measured results of one case differ."""

    @staticmethod
    def mark_regressions(results: Sequence[Result], axes: Mapping[str, Sequence[str]]) -> Sequence[Result]:
        """Returns a run's results with the findings that only show from one version to the next."""
        return results

    @property
    def _has_used_gpu(self) -> bool:
        return self.settings.gpu and any(
            PurePath(path).name.startswith("libcuda.so") for path in self.libraries
        )

    def _reported(self, result: Result, sentence: str, ending: Ending) -> Result:
        """Adds a sentence to the reason. One that says nothing about leaks ends by saying so."""
        if "leak" in self.settings.measure or result.status in ("failed", "skipped", "error"):
            return result.model_copy(update={"reason": f"{result.reason} {sentence}"})
        reason = f"{result.reason.removesuffix(_NO_LEAKS)}{sentence} {_NO_LEAKS}"
        return result.model_copy(update={"reason": reason, "log": ending.log})

    @staticmethod
    def _failed(result: Result, ending: Ending) -> Result:
        """Reports a process that ended badly. A finding or an error of an earlier measurement stands."""
        if result.status in ("leak", "failed", "skipped", "error"):
            return result
        status, reason = not_measurable(ending) or ("failed", failure(ending))
        return result.model_copy(update={"status": status, "reason": reason, "log": ending.log})
