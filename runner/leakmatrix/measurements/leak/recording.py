"""Records a leak measurement: it lets the case run until the verdict is settled, and no longer."""

from itertools import pairwise

from leakmatrix.execute.cell import OpenCell
from leakmatrix.measurements.endings import failure
from leakmatrix.measurements.leak.loops import is_explained
from leakmatrix.measurements.leak.programs import MIN_RUNS
from leakmatrix.measurements.leak.readings import MIB, ON_GPU, Reading
from leakmatrix.measurements.leak.verdict import read
from leakmatrix.model.samples import Recording, Samples, Trace
from leakmatrix.probe.session import parse

ITERATIONS = 4096
"""Enough for a leak that starts late or is rare, and for a cache of a thousand entries to fill."""
SECONDS = 10
GROWTH = 2048 * MIB

_PAST_A_LATE_START = 768
_PAST_ANY_CACHE = 3072
_PATIENCE = 3
"""Times SECONDS, for a loop that is slow or still grows."""
_CHEAP_S = 0.02
_PRECISION = {"ledger": 0.003, "gauge": 0.025}
"""The standard error, as a share of a rate, at which the loop need not go on."""
_TRACE_SECONDS = 8
_GLANCE, _GLANCE_SECONDS = 128, 0.1
"""A first trace, which is enough for what leaks in every iteration."""
_FOREVER = 1e9


def record(cell: OpenCell) -> Samples:
    if cell.has_steps:
        return _Loop(cell).record()
    if cell.takes_iterations:
        return _ladder(cell)
    return _samples(cell, "life", [_program(cell, None, trace=True)])


def _samples(
    cell: OpenCell, mode: str, recordings: list[Recording], traced: Recording | None = None
) -> Samples:
    return parse(
        Samples, {"mode": mode, "gpu": cell.settings.gpu, "recordings": recordings, "traced": traced}
    )


def _max_growth(cell: OpenCell) -> int | None:
    return int(cell.settings.max_growth) if cell.settings.max_growth else None


def _growing(readings: list[Reading]) -> list[Reading]:
    return [reading for reading in readings if reading.trend.kind == "growing"]


def _is_settled(readings: list[Reading]) -> bool:
    return bool(readings) and all(reading.trend.settled for reading in readings)


def _is_imprecise(readings: list[Reading]) -> bool:
    """Asked of the best witnesses only: what grows beside a counted CUDA leak is mostly its symptom."""
    growing = _growing(readings)
    counted = [reading for reading in growing if reading.method == "ledger"]
    best = [reading for reading in counted if reading.resource in ON_GPU] or counted or growing
    return any(reading.trend.error > _PRECISION[reading.method] * reading.trend.rate for reading in best)


class _Loop:
    def __init__(self, cell: OpenCell) -> None:
        self._cell = cell
        self._growth = _max_growth(cell) or GROWTH
        self._answer: dict[str, object] = {}
        self._readings: list[Reading] = []
        self._is_over = False
        self._elapsed = 0.0

    def record(self) -> Samples:
        session, settings = self._cell.session, self._cell.settings
        session.ask("begin", max_growth=_max_growth(self._cell))
        if settings.iterations:
            self._advance(settings.iterations, settings.seconds or _FOREVER)
        else:
            self._settle(settings.seconds or SECONDS, settings.seconds or SECONDS * _PATIENCE)
        if (growing := _growing(self._readings)) and self._answer["why"] != "ended":
            self._trace([reading for reading in growing if reading.method == "ledger"])
        return _samples(self._cell, "steps", [parse(Recording, self._answer | session.ask("finish"))])

    def _trace(self, counted: list[Reading]) -> None:
        """Only what the ledger counts has sites."""
        ask = self._cell.session.ask
        on_gpu = any(reading.resource in ON_GPU for reading in counted)
        length = max((_trace_length(reading, on_gpu) for reading in counted), default=0)
        if length > 2 * _GLANCE:
            trace = parse(Trace, ask("trace", iterations=_GLANCE, seconds=_GLANCE_SECONDS))
            if all(is_explained(reading, trace) for reading in counted):
                return
        ask("trace", iterations=length, seconds=_TRACE_SECONDS)

    def _settle(self, usual: float, longest: float) -> None:
        self._advance(ITERATIONS, usual)
        self._advance(_PAST_A_LATE_START, longest)
        if _is_settled(self._readings) and self._elapsed > _CHEAP_S:
            return
        self._advance(_PAST_ANY_CACHE, longest)
        self._advance(4 * ITERATIONS, usual if _growing(self._readings) else longest)
        if not _is_settled(self._readings) and not _growing(self._readings):
            self._advance(16 * ITERATIONS, longest)
        elif _is_imprecise(self._readings):
            self._advance(16 * ITERATIONS, usual)

    def _advance(self, iterations: int, seconds: float) -> None:
        while not self._is_over:
            self._answer = self._cell.session.ask(
                "advance", iterations=iterations, seconds=seconds, growth=self._growth
            )
            recording = parse(Recording, self._answer)
            self._readings = read(_samples(self._cell, "steps", [recording]))
            self._elapsed = max(recording.series.seconds, default=0)
            if recording.why != "growth":
                self._is_over = recording.why in ("ended", "limit")
                return
            # Much has been taken. That is either the leak, or a large warm-up to be waited out.
            self._is_over = any(
                reading.trend.growth > self._growth / 8 for reading in _growing(self._readings)
            )
            self._growth += GROWTH


def _trace_length(reading: Reading, on_gpu: bool) -> int:
    """Long enough for the resource to rise in each quarter."""
    end = reading.points[-1][0]
    late = [point for point in reading.points if point[0] >= end / 4]
    if any(b[1] < a[1] for a, b in pairwise(reading.points) if a[0] >= end / 32):  # wide windows hide churn
        # A heap rate rests on the sites, for malloc's overhead. Beside a CUDA leak, a name is enough.
        return int(min(end / 2, 2 * ITERATIONS) if on_gpu else end / 2)
    rises = [late[0][0], *(b[0] for a, b in pairwise(late) if b[1] > a[1]), end]
    longest_wait = max(b - a for a, b in pairwise(rises))
    length = end / 12 if len(rises) > len(late) else min(5 * longest_wait, 2 * end)
    return int(max(length, min(16, end / 2)))


def _program(cell: OpenCell, iterations: int | None, *, trace: bool) -> Recording:
    seconds = None if iterations else cell.settings.seconds
    answer = cell.session.ask(
        "program", iterations=iterations, trace=trace, seconds=seconds, max_growth=_max_growth(cell)
    )
    return parse(Recording, answer | {"iterations": iterations})


def _ladder(cell: OpenCell) -> Samples:
    """Runs the program at four times the iterations each time."""
    settings, runs = cell.settings, list[Recording]()
    budget = settings.seconds or (_FOREVER if settings.iterations else SECONDS * _PATIENCE)
    counts = [2 * 4**power for power in range(1, 9)]
    if settings.iterations:
        counts = sorted({max(1, settings.iterations // 4**power) for power in range(4)})
    readings: list[Reading] = []
    for count in counts:
        runs.append(_program(cell, count, trace=False))
        if runs[-1].ending.stopped or failure(runs[-1].ending):
            break
        readings = read(_samples(cell, "ladder", runs))
        if len(runs) < MIN_RUNS:
            continue
        loop_seconds = max(0, runs[-1].ending.seconds - runs[-2].ending.seconds) * 4 / 3
        too_slow = runs[-1].ending.seconds + 3 * loop_seconds > min(budget, settings.timeout / 2)
        too_large = any(4 * r.trend.rate * count > 1.25 * (_max_growth(cell) or GROWTH) for r in readings)
        too_many = any(r.resource in ("fd", "thread", "context") and r.trend.growth > 64 for r in readings)
        if too_slow or too_large or too_many or (count >= 2 * ITERATIONS and _is_settled(readings)):
            break
    traced = None
    if any(reading.method == "ledger" for reading in _growing(readings)) and not runs[-1].ending.code:
        traced = _program(cell, runs[-1].iterations, trace=True)
    return _samples(cell, "ladder", runs, traced)
