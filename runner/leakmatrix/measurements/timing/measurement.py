"""Times a case in several cells. Each round is a fresh process, and the cells take turns."""

import random
from collections.abc import Sequence

from typing_extensions import Self

from leakmatrix.drivers.api import ReadyCase
from leakmatrix.engines.gpus import Gpu, disturbances
from leakmatrix.measurements.api import Measurement
from leakmatrix.measurements.endings import failure
from leakmatrix.measurements.timing.compare import mark_slowdowns, timing_differences
from leakmatrix.measurements.timing.gpu_work import summarize_work
from leakmatrix.measurements.timing.statistics import Round, summarize_rounds
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.results import GpuWork, Result
from leakmatrix.model.samples import Ending
from leakmatrix.model.units import duration


class TimingMeasurement(Measurement):
    name = "timing"
    runs_alone = True
    counts_cuda_calls = True
    compare = staticmethod(timing_differences)
    mark_regressions = staticmethod(mark_slowdowns)

    def __init__(self, case: ReadyCase) -> None:
        super().__init__(case)
        self._rounds: list[Round] = []
        self._work: list[GpuWork] = []
        self._ending = Ending()
        self._error: LeakmatrixError | None = None

    @classmethod
    def record(cls, cells: Sequence[Self], gpu: Gpu | None) -> None:
        """The order changes each round, so that no drift of the machine favours a cell."""
        order = random.Random(0)
        for _ in range(max(cell.settings.rounds for cell in cells)):
            for cell in order.sample(cells, len(cells)):
                try:
                    if not cell._error and cell._ending.is_good:
                        cell._take_round(gpu)
                except LeakmatrixError as error:
                    cell._error = error
        for cell in cells:
            if cell._has_used_gpu and not cell._error and cell._ending.is_good:
                cell._work = summarize_work(cell.driver.gpu_work())

    def _take_round(self, gpu: Gpu | None) -> None:
        with disturbances(gpu) as disturbed:
            timed = self.driver.time_round()
        self._ending = timed.ending
        self.libraries.update(timed.libraries)
        disturbance = " and ".join(sorted(disturbed)) or None
        self._rounds.append(Round(timed.first_call_s, timed.steps_s, timed.reference_s, disturbance))

    def judge(self, result: Result) -> Result:
        """A finding or an error of an earlier measurement stands, and so does a verdict on leaks."""
        stands = result.status in ("leak", "failed", "skipped", "error")
        if self._error and not stands:
            raise self._error
        if failure(self._ending):
            return self._failed(result, self._ending)
        timing = summarize_rounds(self._rounds)
        if timing:
            timing = timing.model_copy(update={"gpu_work": self._work})
            text = f"A step takes {duration(timing.median_s)}, and the first {duration(timing.first_call_s)}."
        else:
            causes = " and ".join(sorted({each.disturbance for each in self._rounds if each.disturbance}))
            text = f"It could not be timed, because {causes or self._error}. Run it again on a quiet GPU."
        has_verdict = timing or stands or "leak" in self.settings.measure
        update = {"status": result.status if has_verdict else "inconclusive", "timing": timing}
        return self._reported(result.model_copy(update=update), text, self._ending)
