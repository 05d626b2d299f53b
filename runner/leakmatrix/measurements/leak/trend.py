"""Whether one series keeps growing. docs/verdicts.md gives the reasoning."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

SEGMENTS = 8
MIN_RISES = 4
WARM_UP = 4
_MAX_FACTOR = 6
_CERTAIN_T, _CONFIRMED_T, _SUSPECT_T = 14.0, 7.0, 3.5

Point = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    """How finely a series can be believed."""

    smallest: float
    """Less growth than this, over the judged half, is not called a leak."""
    notable: float
    """More growth than this after warm-up is worth calling `bounded`."""


@dataclass(frozen=True)
class Trend:
    kind: Literal["flat", "levelled", "growing", "unsure"]
    rate: float = 0
    """For each unit of x, over the judged half."""
    growth: float = 0
    limit: float = 0
    """The smallest rate that would have been seen."""
    settled: bool = True
    """False if a longer series might tell another story."""
    error: float = 0
    """The standard error of the rate, where that was fitted."""


@dataclass(frozen=True)
class Fit:
    slope: float
    error: float

    @property
    def t(self) -> float:
        return self.slope / self.error if self.error else math.inf if self.slope > 0 else 0


def fit(points: Sequence[Point]) -> Fit:
    count = len(points)
    if count < 2:
        return Fit(0, 0)
    mean_x, mean_y = (sum(column) / count for column in zip(*points, strict=True))
    spread = sum((x - mean_x) ** 2 for x, _ in points)
    if not spread:
        return Fit(0, 0)
    slope = sum((x - mean_x) * (y - mean_y) for x, y in points) / spread
    residual = sum((y - mean_y - slope * (x - mean_x)) ** 2 for x, y in points)
    return Fit(slope, math.sqrt(residual / max(1, count - 2) / spread))


def _between(points: Sequence[Point], low: float, high: float) -> Sequence[Point]:
    return points[bisect_left(points, (low, -math.inf)) : bisect_right(points, (high, math.inf))]


def _lows(points: Sequence[Point]) -> list[Point]:
    """The lowest point of each of SEGMENTS equal stretches: what a sawtooth or churn never gives back."""
    if len(points) <= SEGMENTS:
        return list(points)
    start, width = points[0][0], (points[-1][0] - points[0][0]) / SEGMENTS or 1
    lows: dict[int, Point] = {}
    for x, y in points:
        segment = min(int((x - start) / width), SEGMENTS - 1)
        if segment not in lows or y < lows[segment][1]:
            lows[segment] = x, y
    return list(lows.values())


def _rises(points: Sequence[Point]) -> list[float]:
    """Where the series climbs above all that it was before."""
    top, found = -math.inf, []
    for x, y in points:
        found += [x] if y > top > -math.inf else []
        top = max(top, y)
    return found


def _jumps(points: Sequence[Point]) -> list[Point]:
    """How much the series changed on the way to each point."""
    return [(b[0], b[1] - a[1]) for a, b in pairwise(points)]


def _has_stopped(points: Sequence[Point]) -> bool:
    """The next rise is long overdue."""
    rises = [points[0][0], *_rises(points)]
    longest = max((b - a for a, b in pairwise(rises)), default=0)
    return points[-1][0] - rises[-1] > 2.5 * longest


def _doubling(points: Sequence[Point], scale: Scale) -> Trend | None:
    """Four steps that grow with the loop, and the next not overdue: a vector, of any growth factor."""
    jumps = _jumps(_between(points, WARM_UP, math.inf))
    steps: list[Point] = []
    before = points[-1][0] + 1
    while len(steps) < MIN_RISES and (earlier := _between(jumps, before / _MAX_FACTOR, before - 1)):
        steps.insert(0, max(earlier, key=lambda jump: abs(jump[1])))
        before = steps[0][0]
    sizes = [size for _, size in steps]
    if len(sizes) < MIN_RISES or min(sizes) < scale.smallest / 4 or sizes[-1] < scale.smallest:
        return None
    factors = [later / earlier for earlier, later in pairwise(sizes)]
    paces = [size / x for x, size in steps]
    is_even = min(factors) > 1.2 and max(factors) < 1.4 * min(factors) and max(paces) < 1.6 * min(paces)
    is_kept = all(jump > -sizes[0] / 2 for _, jump in _between(jumps, steps[0][0], math.inf))
    if not (is_even and is_kept) or points[-1][0] > 1.15 * max(factors) * steps[-1][0]:
        return None
    rate = sizes[-2] / (steps[-1][0] - steps[-2][0])
    return Trend("growing", rate, sizes[-1], settled=False)


def staircase(points: Sequence[Point], fewest: int) -> Trend | None:
    """At least `fewest` even steps since warm-up, with the next not overdue: a leak seen through blocks."""
    warm = _between(points, max(WARM_UP, points[-1][0] / 32), math.inf)
    jumps = _jumps(warm)
    largest = max((abs(jump) for _, jump in jumps), default=0)
    major = [(x, jump) for x, jump in jumps if abs(jump) > largest / 2]
    gaps = [b[0] - a[0] for a, b in pairwise(major)]
    if len(major) < fewest or min(jump for _, jump in major) < 0 or max(gaps) > 1.5 * min(gaps):
        return None
    level, (first, _), (last, _) = dict(warm), major[0], major[-1]
    rate = (level[last] - level[first]) / (last - first)
    if warm[-1][0] - last > 1.5 * max(gaps) or rate * min(gaps) < largest / 3:
        return None
    return Trend("growing", rate, rate * points[-1][0] / 2, settled=False)


@dataclass(frozen=True)
class _Stretch:
    """The second half of a series, which is what is judged; the first is warm-up."""

    points: Sequence[Point]
    lows: list[Point]
    line: Fit
    never_falls: bool

    @classmethod
    def of(cls, points: Sequence[Point]) -> "_Stretch":
        half = _between(points, points[-1][0] / 2, math.inf)
        half = half if len(half) >= SEGMENTS else points[1:][-SEGMENTS:]
        lows = _lows(half)
        return cls(half, lows, fit(lows), all(b[1] >= a[1] for a, b in pairwise(half)))

    @property
    def span(self) -> float:
        return self.points[-1][0] - self.points[0][0] or 1

    @property
    def kept(self) -> Sequence[Point]:
        """What is not given back."""
        return self.points if self.never_falls else self.lows

    @property
    def rate(self) -> float:
        return fit(self.kept).slope


def read_trend(points: Sequence[Point], scale: Scale) -> Trend:
    """Judges a series of at least MIN_RISES + 2 points."""
    half = _Stretch.of(points)
    limit = max(scale.smallest / half.span, 0 if half.never_falls else _CONFIRMED_T * half.line.error)
    stairs = staircase(points, MIN_RISES)
    trend = (
        _steady(points, half, scale)
        or (stairs if stairs and stairs.growth >= scale.smallest else None)
        or _doubling(points, scale)
        or _doubtful(half, scale)
        or _passing(points, half, scale)
    )
    return replace(trend, limit=max(limit, trend.limit))


def _is_rising(half: _Stretch, scale: Scale, rises: int) -> bool:
    enough = len(_rises(half.lows)) >= rises and half.rate * half.span >= scale.smallest
    return enough and not _has_stopped(half.kept)


def _steady(points: Sequence[Point], half: _Stretch, scale: Scale) -> Trend | None:
    if not _is_rising(half, scale, MIN_RISES):
        return None
    line = fit(half.kept)
    rate, end = line.slope, points[-1][0]
    before = fit(_lows(_between(points, end / 4, end / 2)))
    confirmed = half.line.t >= _CONFIRMED_T and before.t >= _SUSPECT_T and 0.5 < before.slope / rate < 2
    if not (half.never_falls or half.line.t >= _CERTAIN_T or confirmed):
        return None
    middle = len(half.kept) // 2
    early, late = fit(half.kept[: middle + 1]), fit(half.kept[middle:])
    slowing = late.slope < 0.8 * early.slope and rate < 0.65 * before.slope  # a cache that is filling up
    kind: Literal["unsure", "growing"] = "unsure" if slowing else "growing"
    return Trend(kind, rate, rate * half.span, settled=False, error=line.error)


def _doubtful(half: _Stretch, scale: Scale) -> Trend | None:
    steps = half.never_falls and _is_rising(half, scale, 2)
    if steps or (half.line.t >= _SUSPECT_T and _is_rising(half, scale, 3)):
        return Trend("unsure", half.rate, half.rate * half.span, settled=False)
    return None


def _passing(points: Sequence[Point], half: _Stretch, scale: Scale) -> Trend:
    gained = half.kept[-1][1] - half.kept[0][1]
    is_faint_but_steady = len(_rises(half.lows)) >= SEGMENTS - 2 and gained >= scale.smallest / 8
    stirring = is_faint_but_steady or (
        (half.never_falls or half.line.t >= 1.5) and gained >= scale.smallest / 3
    )
    highest = max(y for _, y in _between(points, 0, half.points[0][0]))  # in warm-up
    # A wave is as high as its trough, wherever in it the loop happened to end.
    level = half.lows[-1][1] if half.lows[-1][1] >= highest else min(y for _, y in half.lows)
    grown = level - next(y for x, y in points if x >= min(WARM_UP, points[-1][0]))
    # One high sample at the end may be a sawtooth's, in a window that was too short for its trough.
    lasts = half.kept[-2:][0][1] - half.kept[0][1] >= scale.smallest or half.kept[-1][1] > highest
    jumped = half.never_falls and gained >= scale.smallest and lasts
    kind: Literal["flat", "levelled"] = "levelled" if jumped or grown > scale.notable else "flat"
    # A step in the judged half could be the first of a staircase, so the limit is no finer than that.
    return Trend(kind, 0, max(grown, gained), gained / half.span if jumped else 0, settled=not stirring)
