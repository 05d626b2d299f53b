"""What a measurement must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from leakmatrix.drivers.api import ReadyCase
from leakmatrix.drivers.registry import driver_for
from leakmatrix.engines.gpus import Gpu
from leakmatrix.model.differences import Difference
from leakmatrix.model.results import Measure, Result
from leakmatrix.model.samples import Samples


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
