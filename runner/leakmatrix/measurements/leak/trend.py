"""Decides whether one series keeps growing. docs/verdicts.md gives the reasoning."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Literal

SEGMENTS = 8
"""The judged half is cut into this many stretches: enough for a line, and each long enough for a trough."""
MIN_RISES = 4
"""A cache or an allocator often takes two or three steps and then stops."""
WARM_UP = 4
"""Libraries make their handles and workspaces in the first few iterations."""

_CERTAIN_T, _CONFIRMED_T, _SUSPECT_T, _STIRRING_T = 14.0, 7.0, 3.5, 1.5
"""Lows of real noise are not independent, so these t values lie far above the textbook's. The first two
give no false alarm in the generated series of the tests; the last two only make a loop run longer."""
_OVERDUE = 2.5
"""A rise is overdue after this many times the longest wait so far. A vector that doubles needs over 2."""
_AGREEING = 2
"""The quarter before the judged half confirms a rate if it is within this factor of it."""
_CREEP_SHARE = 1 / 10
"""A leak's three largest rises make up at most three quarters of its growth, so it leaves more than this."""
_SLOWING_WITHIN, _SLOWING_SINCE = 0.8, 0.65
"""A cache that fills at random slows by these factors within the judged half, and since a quarter before."""

_MAX_FACTOR = 6
"""Vectors grow by factors of 1.25 to 4, and a step is seen up to a window late."""
_MIN_FACTOR, _FACTOR_SPREAD, _PACE_SPREAD, _LATE_STEP = 1.2, 1.4, 1.6, 1.15
"""A vector's steps keep their factor, their pace and their timing within these, as seen through windows."""
_EARLY_WARM_UP = 1 / 32
"""A staircase is read from this share of the loop on, since its steps may be too rare for the half."""
_EVEN_GAPS = 1.5
"""The gaps of a staircase differ by up to this, as each step is seen at the end of its window."""
_MIN_KEPT_OF_A_STEP = 1 / 3
"""A series that gives back more than the rest of each step is a sawtooth."""
_LINE_WIDTH, _LINE_SHARE = 1 / 16, 1 / 3
"""A point is on a line within the first share of its rise, and the second share of the points must be.
Churn that is as large as the rise puts about an eighth of them there."""
_STIRRING_SHARE, _FAINT_SHARE = 1 / 3, 1 / 8
"""These shares of the smallest leak may become one in a longer loop; the second, if the rise is steady."""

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
    """Returns the lowest point of each of SEGMENTS equal stretches, which churn never gives back."""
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
    """Returns where the series climbs above all that it was before."""
    top, found = -math.inf, []
    for x, y in points:
        found += [x] if y > top > -math.inf else []
        top = max(top, y)
    return found


def _jumps(points: Sequence[Point]) -> list[Point]:
    """Returns how much the series changed on the way to each point."""
    return [(b[0], b[1] - a[1]) for a, b in pairwise(points)]


def _has_stopped(points: Sequence[Point]) -> bool:
    """Returns whether the next rise is long overdue."""
    rises = [points[0][0], *_rises(points)]
    longest = max((b - a for a, b in pairwise(rises)), default=0)
    return points[-1][0] - rises[-1] > _OVERDUE * longest


def _doubling(points: Sequence[Point], scale: Scale) -> Trend | None:
    """Finds a vector of any growth factor: four steps that grow with the loop, and the next not overdue."""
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
    is_even = min(factors) > _MIN_FACTOR and max(factors) < _FACTOR_SPREAD * min(factors)
    is_even = is_even and max(paces) < _PACE_SPREAD * min(paces)
    is_kept = all(jump > -sizes[0] / 2 for _, jump in _between(jumps, steps[0][0], math.inf))
    if not (is_even and is_kept) or points[-1][0] > _LATE_STEP * max(factors) * steps[-1][0]:
        return None
    rate = sizes[-2] / (steps[-1][0] - steps[-2][0])
    return Trend("growing", rate, sizes[-1], settled=False)


def staircase(points: Sequence[Point], fewest: int) -> Trend | None:
    """Finds a leak that is taken in blocks: `fewest` even steps since warm-up, and the next not overdue."""
    warm = _between(points, max(WARM_UP, points[-1][0] * _EARLY_WARM_UP), math.inf)
    jumps = _jumps(warm)
    largest = max((abs(jump) for _, jump in jumps), default=0)
    major = [(x, jump) for x, jump in jumps if abs(jump) > largest / 2]
    gaps = [b[0] - a[0] for a, b in pairwise(major)]
    if len(major) < fewest or min(jump for _, jump in major) < 0 or max(gaps) > _EVEN_GAPS * min(gaps):
        return None
    level, (first, _), (last, _) = dict(warm), major[0], major[-1]
    rate = (level[last] - level[first]) / (last - first)
    if warm[-1][0] - last > _EVEN_GAPS * max(gaps) or rate * min(gaps) < largest * _MIN_KEPT_OF_A_STEP:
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
        """These are the points that the series never falls below again."""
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
        or _returning_to_a_line(points, half, scale)
        or _passing(points, half, scale)
    )
    return replace(trend, limit=max(limit, trend.limit))


def _is_rising(half: _Stretch, scale: Scale, rises: int) -> bool:
    enough = len(_rises(half.lows)) >= rises and half.rate * half.span >= scale.smallest
    return enough and not _has_stopped(half.kept)


def _is_a_few_steps(half: _Stretch, scale: Scale) -> bool:
    """Returns whether all but a few of the rises are only a creep, which would be no leak by itself."""
    sizes = sorted((size for _, size in _jumps(half.kept)), reverse=True)
    return sum(sizes[MIN_RISES - 1 :]) < min(scale.smallest, _CREEP_SHARE * sum(sizes))


def _steady(points: Sequence[Point], half: _Stretch, scale: Scale) -> Trend | None:
    if not _is_rising(half, scale, MIN_RISES) or _is_a_few_steps(half, scale):
        return None
    line = fit(half.kept)
    rate, end = line.slope, points[-1][0]
    before = fit(_lows(_between(points, end / 4, end / 2)))
    confirmed = (
        half.line.t >= _CONFIRMED_T
        and before.t >= _SUSPECT_T
        and 1 / _AGREEING < before.slope / rate < _AGREEING
    )
    if not (half.never_falls or half.line.t >= _CERTAIN_T or confirmed):
        return None
    middle = len(half.kept) // 2
    early, late = fit(half.kept[: middle + 1]), fit(half.kept[middle:])
    slowing = late.slope < _SLOWING_WITHIN * early.slope and rate < _SLOWING_SINCE * before.slope
    kind: Literal["unsure", "growing"] = "unsure" if slowing else "growing"
    return Trend(kind, rate, rate * half.span, settled=False, error=line.error)


def _doubtful(half: _Stretch, scale: Scale) -> Trend | None:
    steps = half.never_falls and _is_rising(half, scale, 2)
    if steps or (half.line.t >= _SUSPECT_T and _is_rising(half, scale, 3)):
        return Trend("unsure", half.rate, half.rate * half.span, settled=False)
    return None


def _returning_to_a_line(points: Sequence[Point], half: _Stretch, scale: Scale) -> Trend | None:
    """Suspects a leak beside other threads' work, which leaves some stretches without a true trough.

    Such a series jumps off a rising line and comes back to it, until its end. Churn now and then does
    the same by chance, so this is never enough for a leak.
    """
    late = _between(points, points[-1][0] / 4, math.inf)
    if half.never_falls or len(late) < SEGMENTS:
        return None
    for a, b in product(late[: SEGMENTS // 2], late[-2:]):
        rate = (b[1] - a[1]) / (b[0] - a[0] or math.inf)
        if rate * half.span < scale.smallest:
            continue
        width = _LINE_WIDTH * (b[1] - a[1])
        near = [(x, y) for x, y in late if abs(y - a[1] - rate * (x - a[0])) <= width]
        if len(near) >= max(SEGMENTS, _LINE_SHARE * len(late)):
            return Trend("unsure", rate, rate * half.span, settled=False)
    return None


def _passing(points: Sequence[Point], half: _Stretch, scale: Scale) -> Trend:
    gained = half.kept[-1][1] - half.kept[0][1]
    is_faint_but_steady = len(_rises(half.lows)) >= SEGMENTS - 2 and gained >= scale.smallest * _FAINT_SHARE
    stirring = is_faint_but_steady or (
        (half.never_falls or half.line.t >= _STIRRING_T) and gained >= scale.smallest * _STIRRING_SHARE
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
