"""Reads resident memory: growth that the process really holds, and that no other resource explains."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from leakmatrix.measurements.leak.readings import MIN_SHARE_READ, Reading
from leakmatrix.measurements.leak.trend import MIN_RISES, SEGMENTS, Point, Scale, Trend, read_trend
from leakmatrix.model.resources import Resource
from leakmatrix.model.samples import Series
from leakmatrix.model.units import MIB

EXPLAINING: tuple[Resource, ...] = ("heap", "mapped", "pinned")
"""These are host memory too, so their growth is taken out of resident memory's."""
SCALE = Scale(MIB, 32 * MIB)
"""The kernel counts pages in batches, and allocators keep some megabytes at hand."""

_MIN_SHARE_OF_EXPLAINED = 0.5
"""Beside a counted leak, less than this share of it may be the allocator's rounding and fragmentation."""
_MIN_SHARE_TAKEN = 0.5
"""A leak must keep asking for memory. It does so in blocks, so it may have asked for less than it holds."""
_MAX_FIRST_TOUCH = 768 * MIB
"""With this much in the judged half, 1.5 GiB have been filled. That is taken for an arena, not a buffer."""
_CHURN_SHARE, _CHURN_FALLS = 0.5, 2
"""Garbage builds up slowly and is freed at once. A heap that falls only once has ended a phase instead."""
_WARM_UP_SHARE = 1 / 32
"""A buffer that is allocated in this first part of a loop is set-up."""


def beyond_explained(trend: Trend, explained_rate: float, taken: float) -> tuple[Trend, bool]:
    """Judges steady growth that is left after `explained_rate`, given how much capacity was `taken` for it.

    Also returns whether it only fills memory that was allocated before, which must come to an end.
    """
    if trend.rate < _MIN_SHARE_OF_EXPLAINED * explained_rate:
        return Trend("flat", limit=max(trend.limit, trend.rate)), False
    if taken < _MIN_SHARE_TAKEN * trend.growth and trend.growth < _MAX_FIRST_TOUCH:
        return replace(trend, kind="unsure", settled=False), True
    return trend, False


def _usual_rate(points: Sequence[Point]) -> float:
    """Returns the median slope of the second half. An arena's new block is one fall in a steady rise."""
    half = [point for point in points if point[0] >= points[-1][0] / 2]
    half = half if len(half) > SEGMENTS else list(points[-SEGMENTS - 1 :])
    ends = sorted({half[index * (len(half) - 1) // SEGMENTS] for index in range(SEGMENTS + 1)})
    slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(ends)]
    # Huge pages are touched 2 MiB at a time, which leaves many stretches level.
    return max(median(slopes), sum(slopes) / len(slopes))


def _is_within_churn(counted: Sequence[Point], growth: float) -> bool:
    """Returns whether the heap often falls by so much that the growth may be only a new peak of garbage."""
    half = [level for x, level in counted if x >= counted[-1][0] / 2]
    return sum(a - b >= _CHURN_SHARE * growth for a, b in pairwise(half)) >= _CHURN_FALLS


def read_resident(series: Series, others: Sequence[Reading]) -> list[Reading]:
    """Returns the reading of a series, or none if it was not weighed. `others` are its other readings.

    What is held must rise steadily itself: freed heap that stays resident is no growth.
    """
    columns = zip(series.x, series.held, series.gauge.get("resident", []), series.capacity, strict=False)
    rows = [(x, a, b, c) for x, a, b, c in columns if a is not None and b is not None and c is not None]
    if len(rows) < max(MIN_RISES + 2, MIN_SHARE_READ * len(series.x)):
        return []
    held: list[Point] = [(x, level) for x, level, _, _ in rows]
    beyond: list[Point] = [(x, level) for x, _, level, _ in rows]
    trend, filling = read_trend(held, SCALE), False
    explained = sum(r.trend.rate for r in others if r.resource in EXPLAINING and r.trend.kind == "growing")
    rate = min(trend.rate - explained, _usual_rate(beyond))
    growth = trend.growth * rate / trend.rate if trend.rate > 0 else 0
    if trend.kind == "growing" and growth >= SCALE.smallest:
        warm = next(
            capacity for x, _, _, capacity in rows if x >= max(rows[1][0], rows[-1][0] * _WARM_UP_SHARE)
        )
        taken = rows[-1][3] - warm - explained * rows[-1][0]
        trend, filling = beyond_explained(replace(trend, rate=rate, growth=growth), explained, taken)
        counted = [(x, whole - unexplained) for x, whole, unexplained, _ in rows]
        if trend.kind == "growing" and _is_within_churn(counted, growth):
            trend = replace(trend, kind="unsure", settled=False)
    else:
        rest = read_trend(beyond, SCALE)
        grown = min(trend.growth, rest.growth)
        is_stirring = not trend.settled and not rest.settled
        trend = Trend(
            "levelled" if trend.kind == "levelled" and grown > SCALE.notable else "flat",
            growth=grown,
            limit=max(min(trend.limit, rest.limit), rate),
            settled=not is_stirring,
        )
    points = held if trend.kind != "flat" and not explained else beyond
    return [Reading("resident", "gauge", trend, points, filling=filling)]
