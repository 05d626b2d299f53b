"""Timing statistics. The unit of evidence is a round, one fresh process; see docs/timing.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from statistics import fmean, median, stdev
from typing import Literal

from leakmatrix.model.results import Statistic, Timing

MIN_ROUNDS = 3
"""Fewer rounds than this give no estimate of their own scatter."""
CONFIDENCE = 0.998
"""A matrix makes hundreds of comparisons, so the interval around each ratio must seldom miss."""
MAX_ODD = 0.2
"""A comparison may set aside this share of the rounds. More than that are a second mode, not accidents."""
SMALLEST_CHANGE = 1.02
"""Two builds of the same code differ by this much through layout alone."""
REGRESSION = 1.10
"""A significant slowdown of this ratio is a finding."""
TAIL_REGRESSION, _MIN_TAIL_S = 1.5, 2e-4
"""A tail is a finding from this ratio and this rise. It holds few steps, and one preemption moves it."""
_MIN_STEPS = 5
"""A round with fewer durations was timed from outside, and each of them is a mean already."""
_UNSETTLED_MEAN = 1.25
"""A mean that rose this much, but not significantly, forbids calling two cells the same."""
_TICK_S = 1e-9
"""The clock's resolution keeps a logarithm finite."""
_ODD_DEVIATIONS, _MIN_ODD_DISTANCE = 5, 0.05
"""Noise never puts a round this many deviations off, and a round within 5% is never set aside."""
_DEVIATION_PER_MEDIAN_DISTANCE = 1.4826
"""For normal noise, the standard deviation is this many times the median distance from the median."""
_MIN_STEP, _STEP_OVER_NOISE = 1.05, 5
"""Nights differ by a few percent on any host, so a lasting step must be larger, and far above that noise."""


@dataclass(frozen=True)
class Round:
    """What one fresh process measured."""

    first_call_s: float
    steps_s: Sequence[float]
    reference_s: Sequence[float] = ()
    disturbance: str | None = None
    """Why the round cannot be believed, such as a throttled GPU."""


@dataclass(frozen=True)
class Change:
    """How the duration of a step differs between two cells."""

    ratio: float
    """It is the duration after over the duration before."""
    interval: tuple[float, float]
    verdict: Literal["same", "slower", "faster", "ambiguous"]
    statistic: Statistic = "median"

    @property
    def is_regression(self) -> bool:
        return self.verdict == "slower" and self.ratio >= REGRESSION

    @property
    def is_large(self) -> bool:
        """Whether it is a regression, or what would be one in the other direction."""
        return self.is_regression or (self.verdict == "faster" and self.ratio <= 1 / REGRESSION)


@dataclass(frozen=True)
class Step:
    """A lasting change of level in a series of runs."""

    index: int
    """It is the place of the first run at the new level."""
    before_s: float
    after_s: float
    noise: float
    """The usual change from run to run, as a fraction."""


def summarize_rounds(rounds: Sequence[Round]) -> Timing | None:
    """Returns the timing of a cell from its undisturbed rounds, or None if too few remain."""
    faults = [r.disturbance or (None if len(r.steps_s) else "no step was timed") for r in rounds]
    kept = [r for r, fault in zip(rounds, faults, strict=True) if not fault]
    if len(kept) < MIN_ROUNDS:
        return None
    medians = [float(median(r.steps_s)) for r in kept]
    references = [float(median(r.reference_s)) for r in kept if len(r.reference_s)]
    reference = median(references) if references else None
    means = [fmean(r.steps_s) for r in kept]
    tails = [sorted(r.steps_s)[math.ceil(0.95 * len(r.steps_s)) - 1] for r in kept]
    has_steps = all(len(r.steps_s) >= _MIN_STEPS for r in kept)
    return Timing(
        first_call_s=median(r.first_call_s for r in kept),
        median_s=median(medians),
        p95_s=median(tails),
        steps_per_s=1 / max(median(means), _TICK_S),
        means_s=means if has_steps else [],
        tails_s=tails if has_steps else [],
        interval_s=_median_interval(medians),
        rounds_s=medians,
        reference_s=reference,
        ratio=median(medians) / reference if reference else None,
        discarded=[f"round {number}: {fault}" for number, fault in enumerate(faults, 1) if fault],
    )


def compare_timings(before: Timing, after: Timing) -> Change:
    """Returns the change of the median step, unless the mean or the tail shows what that hides."""
    if min(len(before.rounds_s), len(after.rounds_s)) < MIN_ROUNDS:
        ratio = max(after.median_s, _TICK_S) / max(before.median_s, _TICK_S)
        return Change(ratio, (0, math.inf), "ambiguous")
    typical = _compare_rounds(before.rounds_s, after.rounds_s)
    if min(len(before.means_s), len(after.means_s), len(before.tails_s), len(after.tails_s)) < MIN_ROUNDS:
        return typical
    mean = replace(_compare_rounds(before.means_s, after.means_s), statistic="mean")
    tail = replace(_compare_rounds(before.tails_s, after.tails_s), statistic="p95")
    is_tail_large = max(tail.ratio, 1 / tail.ratio) >= TAIL_REGRESSION
    stalls = [mean, tail] if is_tail_large and abs(after.p95_s - before.p95_s) >= _MIN_TAIL_S else [mean]
    if typical.is_regression:
        return mean if mean.is_regression and mean.ratio >= TAIL_REGRESSION * typical.ratio else typical
    if worse := [change for change in stalls if change.is_regression]:
        return worse[0]
    if mean.verdict == "ambiguous" and mean.ratio >= _UNSETTLED_MEAN:
        return mean
    return next((change for change in (typical, *stalls) if change.is_large), typical)


def _compare_rounds(before: Sequence[float], after: Sequence[float]) -> Change:
    """Applies Welch's test to the logarithms of the rounds' durations, without any round that is far off."""
    sides = _without_odd_rounds([[_log(value) for value in rounds] for rounds in (before, after)])
    (old, old_variance, old_freedom), (new, new_variance, new_freedom) = map(_level, sides)
    variance, margin = old_variance + new_variance, 0.0
    if variance > 1e-24:
        freedom = variance**2 / (old_variance**2 / old_freedom + new_variance**2 / new_freedom)
        margin = min(_student(freedom, CONFIDENCE) * math.sqrt(variance), 50)
    ratio, low, high = (math.exp(new - old + shift) for shift in (0, -margin, margin))
    if low > 1 and ratio >= SMALLEST_CHANGE:
        return Change(ratio, (low, high), "slower")
    if high < 1 and ratio <= 1 / SMALLEST_CHANGE:
        return Change(ratio, (low, high), "faster")
    return Change(ratio, (low, high), "same" if low > 1 / REGRESSION and high < REGRESSION else "ambiguous")


def last_step(medians_s: Sequence[float]) -> Step | None:
    """Returns the latest change of level that stands out from the run-to-run noise of the series itself."""
    logs = [_log(value) for value in medians_s]
    found, start = None, 0
    while len(part := logs[start:]) > MIN_ROUNDS:
        split = _best_split(part)
        before, after = median(part[:split]), median(part[split:])
        wobble = [abs(b - a) for side in (part[:split], part[split:]) for a, b in pairwise(side)]
        noise = median(wobble)
        if abs(after - before) < max(math.log(_MIN_STEP), _STEP_OVER_NOISE * noise):
            break
        start += split
        found = Step(start, math.exp(before), math.exp(after), math.expm1(noise))
    return found


def _best_split(values: Sequence[float]) -> int:
    """Returns where two levels fit the values best, with enough before it to know the first."""
    sums, count = list(accumulate(values)), len(values)
    return max(
        range(MIN_ROUNDS, count), key=lambda k: (sums[k - 1] - k * sums[-1] / count) ** 2 / (k * (count - k))
    )


def _without_odd_rounds(sides: list[list[float]]) -> list[list[float]]:
    """Both sides are decided at once, since what is common on one side is no accident on the other."""
    distances = [[abs(value - middle) for value in side] for side in sides for middle in [median(side)]]
    deviation = _DEVIATION_PER_MEDIAN_DISTANCE * max(map(median, distances))
    furthest = max(_ODD_DEVIATIONS * deviation, _MIN_ODD_DISTANCE)
    usual = [
        [value for value, distance in zip(side, far, strict=True) if distance <= furthest]
        for side, far in zip(sides, distances, strict=True)
    ]
    few = all(len(side) - len(kept) <= MAX_ODD * len(side) for side, kept in zip(sides, usual, strict=True))
    return usual if few else sides


def _level(values: Sequence[float]) -> tuple[float, float, int]:
    """Returns the mean, its variance, and the degrees of freedom."""
    mean, freedom = fmean(values), len(values) - 1
    return mean, sum((value - mean) ** 2 for value in values) / freedom / len(values), freedom


def _median_interval(values: Sequence[float]) -> tuple[float, float]:
    """Returns the tightest pair of order statistics that holds the true median 95 times in 100."""
    ordered, count = sorted(values), len(values)
    tails = accumulate(math.comb(count, k) / 2**count for k in range(count // 2))
    if depth := sum(tail <= 0.025 for tail in tails):
        return ordered[depth - 1], ordered[-depth]
    # Below six rounds even their whole range falls short, so Student's interval widens it.
    logs = [_log(value) for value in values]
    margin = _student(count - 1, 0.95) * stdev(logs) / math.sqrt(count)
    return min(ordered[0], math.exp(fmean(logs) - margin)), max(ordered[-1], math.exp(fmean(logs) + margin))


def _student(freedom: float, confidence: float) -> float:
    from scipy.special import stdtrit  # It is slow to import, and most commands never get here.

    return float(stdtrit(freedom, (1 + confidence) / 2))


def _log(seconds: float) -> float:
    return math.log(max(seconds, _TICK_S))
