"""Weighs a case in a few fresh processes, and in more if they disagree."""

from collections.abc import Mapping, Sequence

from typing_extensions import Self

from leakmatrix.drivers.api import ReadyCase
from leakmatrix.engines.gpus import Gpu
from leakmatrix.measurements.api import Measurement
from leakmatrix.measurements.endings import failure
from leakmatrix.measurements.memory.compare import memory_differences
from leakmatrix.measurements.memory.peaks import agree, describe, summarize
from leakmatrix.measurements.regressions import with_regressions
from leakmatrix.model.results import PeakLevels, Result
from leakmatrix.model.samples import Ending

_MIN_ROUNDS, _MAX_ROUNDS = 3, 7
"""Three rounds that agree show a steady peak. Two sets of seven lie apart by chance once in 1,716 times."""
_MIN_DEVICE_ROUNDS = 2
"""GPU memory repeats to the byte in most cases, and a round that starts CUDA is slow."""


class MemoryMeasurement(Measurement):
    name = "memory"
    counts_cuda_calls = True
    compare = staticmethod(memory_differences)

    def __init__(self, case: ReadyCase) -> None:
        super().__init__(case)
        self._ending = Ending()
        self._steps: int | None = None
        self._rounds: list[list[PeakLevels]] = []

    @classmethod
    def record(cls, cells: Sequence[Self], gpu: Gpu | None) -> None:
        for cell in cells:
            cell._record()

    def _record(self) -> None:
        """CUPTI shows when GPU memory peaks, but takes host memory. So it has rounds of its own."""
        self._take_rounds(_MIN_ROUNDS, with_ledger=False)
        if self._has_used_gpu:
            self._take_rounds(_MIN_DEVICE_ROUNDS, with_ledger=True)

    def _take_rounds(self, at_least: int, *, with_ledger: bool) -> None:
        """A round with the ledger gives only GPU memory, and replaces what polling saw of that."""
        taken: list[list[PeakLevels]] = []
        while len(taken) < at_least or (len(taken) < _MAX_ROUNDS and not agree([each[-1] for each in taken])):
            if failure(self._ending):
                return
            weighed = self.driver.weigh_round(self._steps, with_ledger=with_ledger)
            self._ending, self._steps = weighed.ending, weighed.peaks[-1].steps
            self.libraries.update(() if with_ledger else weighed.libraries)
            only_device = [PeakLevels(steps=each.steps, device=each.device) for each in weighed.peaks]
            taken.append(only_device if with_ledger else weighed.peaks)
        if with_ledger:
            self._rounds = [[each.model_copy(update={"device": None}) for each in r] for r in self._rounds]
        self._rounds += taken

    def judge(self, result: Result) -> Result:
        if failure(self._ending):
            return self._failed(result, self._ending)
        memory = summarize(self._rounds)
        if not memory:
            return self._reported(result, "The system does not say how much memory it held.", self._ending)
        text = describe(memory)
        if self.settings.gpu and memory.peak_device is None:
            text += " Its GPU memory could not be told from that of other processes."
        return self._reported(result.model_copy(update={"memory": memory}), text, self._ending)

    @staticmethod
    def mark_regressions(results: Sequence[Result], axes: Mapping[str, Sequence[str]]) -> Sequence[Result]:
        return with_regressions(results, axes, "memory", memory_differences)
