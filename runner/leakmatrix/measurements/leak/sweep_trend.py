"""Judges one quantity of one kind of process, from its level in each run of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from leakmatrix.measurements.leak.trend import Point, Scale, Trend
from leakmatrix.model.units import KIB

MIN_RUNS = 3
"""Three runs give two rates, and a leak's are alike."""

_MIN_SPEED_UP = 1.5
"""A leak adds four times as much in each longer run. Churn's peak creeps up too, but ever more slowly."""
_MIN_EARLY_SHARE = 1 / 8
"""A leak that just shows between the last two runs added a quarter of that, less noise, in the two before."""
_STEADY = (0.7, 1.5)
"""The last rate is within these multiples of the one before. A higher one means that the leak began late."""
_NOISE_SHARE, _MAX_NOISE = 0.01, 256 * KIB
"""Garbage and small caches move a large heap by this much. A uvicorn worker's 22 MB move by 120 kB."""
_PAST_WARM_UP = 2048
"""In fewer iterations, that garbage builds up as steadily as a leak would."""
_SMALLEST_BLOCK = 16
"""No allocator hands out fewer bytes. The peak of garbage creeps up by less than this an iteration."""

_KIND_ORDER = ("flat", "levelled", "unsure", "growing")

Levels = list[int]
"""It has one level for each run."""


@dataclass(frozen=True)
class Judged:
    trend: Trend
    points: list[Point]


def heap_noise(level: int, processes: int) -> float:
    """Returns by how much the heap of like processes, which is `level` in all, differs between runs."""
    return min(_NOISE_SHARE * level, _MAX_NOISE * processes)


def judge_levels(
    counts: Sequence[float], levels: Levels, scale: Scale, noise: float = 0, *, of_peaks: bool = False
) -> Judged:
    """Growth within `noise` is believed only if it is steady in long runs. Otherwise it raises the limit."""
    points = list(zip(counts, map(float, levels), strict=True))
    (early_span, early), (span, late) = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(points[-MIN_RUNS:])]
    span, early_span = max(span, 1), max(early_span, 1)
    is_warm = counts[-1] >= _PAST_WARM_UP
    rate, limit = late / span, max(scale.smallest, 0 if is_warm else noise) / span
    if late >= scale.smallest and late > _MIN_SPEED_UP * early:
        steady = early >= scale.smallest * _MIN_EARLY_SHARE and rate > _STEADY[0] * early / early_span
        settled = steady and rate <= _STEADY[1] * early / early_span
        if late >= noise or (settled and is_warm and (rate >= _SMALLEST_BLOCK or not of_peaks)):
            return Judged(Trend("growing" if steady else "unsure", rate, late, limit, settled), points)
        limit = noise / span
    grown = points[-1][1] - points[0][1]
    trend = Trend("levelled" if grown > scale.notable else "flat", 0, grown, limit, late < scale.smallest)
    return Judged(trend, points)


def strongest(ways: Sequence[Judged]) -> Judged:
    """Returns the most alarming of several ways to read one process."""
    best = max(ways, key=lambda way: _KIND_ORDER.index(way.trend.kind))
    return replace(best, trend=replace(best.trend, limit=max(way.trend.limit for way in ways)))


def total(processes: Sequence[Judged]) -> Judged:
    """Returns the most alarming of several processes, with the rate of all that grow."""
    best = max(processes, key=lambda each: (_KIND_ORDER.index(each.trend.kind), each.trend.rate))
    trend = replace(best.trend, limit=max(each.trend.limit for each in processes))
    if trend.kind == "growing":
        trend = replace(
            trend, rate=sum(each.trend.rate for each in processes if each.trend.kind == "growing")
        )
    return replace(best, trend=trend)
