"""The stopping rule: how far a case runs, as a pure function of its samples. docs/verdicts.md has a table."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from leakmatrix.measurements.leak.growth import read
from leakmatrix.measurements.leak.loops import MIN_ITERATIONS, is_explained
from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.measurements.leak.sweep import MIN_RUNS
from leakmatrix.model.resources import MEMORY, ON_GPU, Resource
from leakmatrix.model.samples import SINGLE_RUN, STEPS, SWEEP, Mode, Recording, Samples
from leakmatrix.model.units import MIB
from leakmatrix.probe.protocol import Goal
from leakmatrix.spec.sections import CaseSection

ITERATIONS = 4096
"""This is enough for a leak that is rare, and for a cache of a thousand entries to fill."""
SECONDS = 10
"""A matrix of a hundred slow loops then ends within the hour."""
GROWTH = 2048 * MIB
"""Steady growth of this size is no cache that anyone would accept."""

_TEST_ITERATIONS, _TEST_SECONDS = 256, 1
"""A suite has hundreds of tests, so one that is flat by then is not run further. That shows 16 B a call."""
_PAST_A_LATE_START = 768
"""A leak that starts at iteration 500 has shown by then."""
_PAST_A_SMALL_CACHE = 3072
"""A cache of a thousand entries has been full for the whole judged half by then."""
_PAST_A_LARGE_CACHE = 4 * ITERATIONS
"""The same holds for a cache of 8,000 entries."""
_CACHE_ITERATIONS, _CACHE_SECONDS = 3 * ITERATIONS, 45
"""Growth of host memory alone may be a cache. One of 8,000 entries has visibly stopped by then."""
_MAX_ITERATIONS = 16 * ITERATIONS
"""What is still unclear by then is inconclusive."""
_PAST_A_BUFFER = [_MAX_ITERATIONS * 2**power for power in range(1, 5)]
"""Only a buffer's end tells it from an arena. At a page a step, 4 GiB have been filled by the last."""
_LONGEST_SECONDS = 3 * SECONDS
"""A loop that is slow, or unclear, is worth more time."""
_CHEAP_S = 0.02
"""A loop that has taken less than this can run four times as long at no noticeable cost."""
_PRECISION = {"ledger": 0.003, "gauge": 0.025}
"""With this standard error, as a share of the rate, a rate is within 2% (10% for a gauge) nearly always."""
_LEAKS_SHARE_OF_GROWTH = 1 / 8
"""Steady growth is half of the whole in the judged half. Much less means that a warm-up took the rest."""

_LOOP_SHARES: dict[Resource, float] = dict.fromkeys(MEMORY, 0.25) | {"fd": 0.5, "thread": 0.5}
"""A loop may take these shares of what was free, which leaves room for tracing and for the host."""
_PROGRAM_SHARES: dict[Resource, float] = {"device": 0.5, "pinned": 0.5, "heap": 0.5}
"""A program's share is larger, because it includes its set-up."""
_TRACING_ALLOWANCE = 1.5
"""A loop that has used up its share may take half as much again, so that its leak gets a site."""
_TRACE_SECONDS = 8
"""Tracing takes a little less time than finding the leak did."""
_BRIEF_TRACE, _BRIEF_TRACE_SECONDS = 128, 0.1
"""A first trace of this length is enough for what leaks in every iteration."""
_RISES_TRACED = 5
"""A rare leak then rises between each two of the trace's four snapshots."""
_STEADY_TRACE_SHARE = 1 / 12
"""What rose in every sample, 3% of the loop apart, rises in each quarter of this share of the loop."""

_SWEEP_FACTOR = 4
"""Each run of a sweep is this much longer than the last, so that their difference outweighs the noise."""
_SWEEP_COUNTS = [2 * _SWEEP_FACTOR**power for power in range(1, 9)]
_MAX_SWEEP_HANDLES = 64
"""The next run would hold hundreds of descriptors, threads or contexts, and might exhaust them."""
_SWEEP_OVERSHOOT = 1.25
"""The next run may pass the limit on growth by this much, since it cannot be stopped part of the way."""


def first_goal(mode: Mode, settings: CaseSection) -> Goal:
    if mode == SINGLE_RUN:
        return _program_goal(settings, seconds=settings.seconds, trace=True)
    if mode == SWEEP:
        return _program_goal(settings, iterations=_sweep_counts(settings)[0])
    iterations, seconds = next(_checkpoints(settings, [], 0, 0))
    return Goal(
        iterations=iterations,
        seconds=seconds,
        growth=dict.fromkeys(MEMORY, int(settings.max_growth or GROWTH)),
        min_iterations=MIN_ITERATIONS,
        share_of_free=_LOOP_SHARES,
        max_growth=dict.fromkeys(MEMORY, int(settings.max_growth)) if settings.max_growth else {},
    )


def next_goal(samples: Samples, settings: CaseSection, last: Goal) -> Goal | None:
    """Returns how far the case should run after its `last` goal, or None if it has run enough."""
    if samples.mode == STEPS:
        recording, readings = samples.recordings[-1], read(samples)
        if recording.why == "ended":
            return None
        return _further(recording, readings, settings, last) or _tracing(recording, readings, last)
    return _next_run(samples, settings) if samples.mode == SWEEP and not last.trace else None


def _growing(readings: Sequence[Reading]) -> list[Reading]:
    return [reading for reading in readings if reading.trend.kind == "growing"]


def _is_settled(readings: Sequence[Reading]) -> bool:
    return bool(readings) and all(reading.trend.settled for reading in readings)


def _is_imprecise(readings: Sequence[Reading]) -> bool:
    """Only the best readings count, since what grows beside a counted CUDA leak is mostly its symptom."""
    growing = _growing(readings)
    counted = [reading for reading in growing if reading.method == "ledger"]
    best = [reading for reading in counted if reading.resource in ON_GPU] or counted or growing
    return any(reading.trend.error > _PRECISION[reading.method] * reading.trend.rate for reading in best)


def _may_be_a_cache(readings: Sequence[Reading]) -> bool:
    rising = [reading for reading in readings if reading.trend.kind in ("growing", "unsure")]
    return bool(rising) and all(r.resource in MEMORY and r.resource not in ON_GPU for r in rising)


def _checkpoints(
    settings: CaseSection, readings: Sequence[Reading], done: float, elapsed: float
) -> Iterator[tuple[int, float | None]]:
    """Yields the iterations, each with its time limit, that a loop with these readings should reach."""
    if settings.iterations:
        yield settings.iterations, settings.seconds
        return
    usual, longest = settings.seconds or SECONDS, settings.seconds or _LONGEST_SECONDS
    if settings.pytest and not settings.seconds:
        yield _TEST_ITERATIONS, _TEST_SECONDS
        if _is_settled(readings):
            return
    yield ITERATIONS, usual
    yield _PAST_A_LATE_START, longest
    if _is_settled(readings) and elapsed > _CHEAP_S:
        return
    yield _PAST_A_SMALL_CACHE, longest
    is_within_reach = elapsed * _CACHE_ITERATIONS / 2 < done * _CACHE_SECONDS
    if is_within_reach and _may_be_a_cache(readings) and not settings.seconds:
        yield _CACHE_ITERATIONS, _CACHE_SECONDS
    yield _PAST_A_LARGE_CACHE, usual if _growing(readings) else longest
    if not _is_settled(readings) and not _growing(readings):
        yield _MAX_ITERATIONS, longest
    elif _is_imprecise(readings):
        yield _MAX_ITERATIONS, usual
    if any(reading.filling and reading.trend.kind == "unsure" for reading in readings):
        yield from ((iterations, longest) for iterations in _PAST_A_BUFFER)


def _further(
    recording: Recording, readings: Sequence[Reading], settings: CaseSection, last: Goal
) -> Goal | None:
    if last.trace or recording.why == "limit":
        return None
    if recording.why == "growth":  # That is either the leak, or a large warm-up to be waited out.
        taken = last.growth["heap"]
        if any(reading.trend.growth > taken * _LEAKS_SHARE_OF_GROWTH for reading in _growing(readings)):
            return None
        return last.model_copy(update={"growth": dict.fromkeys(MEMORY, taken + GROWTH)})
    done, elapsed = recording.series.x[-1], recording.series.seconds[-1]
    for iterations, seconds in _checkpoints(settings, readings, done, elapsed):
        if done < iterations and (seconds is None or elapsed < seconds):
            return last.model_copy(update={"iterations": iterations, "seconds": seconds})
    return None


def _tracing(recording: Recording, readings: Sequence[Reading], last: Goal) -> Goal | None:
    """A loop that grows is traced briefly, and then for longer if that has not explained the growth."""
    counted = [reading for reading in _growing(readings) if reading.method == "ledger"]
    on_gpu = any(reading.resource in ON_GPU for reading in counted)
    length = max((_trace_length(reading, on_gpu) for reading in counted), default=0)
    whole = {"iterations": length, "seconds": _TRACE_SECONDS}
    if last.trace:
        is_enough = last.seconds == _TRACE_SECONDS or all(is_explained(r, recording.trace) for r in counted)
        return None if is_enough else last.model_copy(update=whole)
    if not _growing(readings):
        return None
    brief = {"iterations": _BRIEF_TRACE, "seconds": _BRIEF_TRACE_SECONDS}
    allowance = {
        "trace": True,
        "share_of_free": {name: share * _TRACING_ALLOWANCE for name, share in last.share_of_free.items()},
        "max_growth": {name: int(most * _TRACING_ALLOWANCE) for name, most in last.max_growth.items()},
    }
    whole_seconds = length * recording.series.seconds[-1] / max(1, recording.series.x[-1])
    is_long = length > 2 * _BRIEF_TRACE or whole_seconds > 2 * _BRIEF_TRACE_SECONDS
    return last.model_copy(update=allowance | (brief if is_long else whole))


def _trace_length(reading: Reading, on_gpu: bool) -> int:
    """Returns a length in which the resource rises in each quarter."""
    end = reading.points[-1][0]
    late = [point for point in reading.points if point[0] >= end / 4]
    if any(b[1] < a[1] for a, b in pairwise(reading.points) if a[0] >= end / 32):  # Wide windows hide churn.
        # A heap rate rests on the sites, for malloc's overhead. Beside a CUDA leak, a name is enough.
        return int(min(end / 2, 2 * ITERATIONS) if on_gpu else end / 2)
    rises = [late[0][0], *(b[0] for a, b in pairwise(late) if b[1] > a[1]), end]
    longest_wait = max(b - a for a, b in pairwise(rises))
    length = (
        end * _STEADY_TRACE_SHARE if len(rises) > len(late) else min(_RISES_TRACED * longest_wait, 2 * end)
    )
    return int(max(length, min(MIN_ITERATIONS, end / 2)))


def _program_goal(
    settings: CaseSection, iterations: int | None = None, seconds: float | None = None, trace: bool = False
) -> Goal:
    limits = dict.fromkeys(_PROGRAM_SHARES, int(settings.max_growth)) if settings.max_growth else {}
    return Goal(
        iterations=iterations, seconds=seconds, share_of_free=_PROGRAM_SHARES, max_growth=limits, trace=trace
    )


def _sweep_counts(settings: CaseSection) -> list[int]:
    if not settings.iterations:
        return _SWEEP_COUNTS
    return sorted({max(1, settings.iterations // _SWEEP_FACTOR**power) for power in range(MIN_RUNS + 1)})


def _next_run(samples: Samples, settings: CaseSection) -> Goal | None:
    runs, readings = samples.recordings, read(samples)
    later = _sweep_counts(settings)[len(runs) :]
    if later and runs[-1].ending.is_good and not _is_long_enough(runs, readings, settings):
        return _program_goal(settings, iterations=later[0])
    has_sites = any(reading.method == "ledger" for reading in _growing(readings))
    if (has_sites or _may_use_a_pool(runs[-1], samples.gpu)) and not runs[-1].ending.code:
        return _program_goal(settings, iterations=runs[-1].iterations, trace=True)
    return None


def _may_use_a_pool(run: Recording, gpu: bool) -> bool:
    """Only a traced run looks into the pools of Python's frameworks."""
    on_gpu = gpu and any(p.name.startswith("python") and "device" in p.peaks for p in run.processes)
    return on_gpu or any("/libarrow_python" in path for path in run.libraries)


def _is_long_enough(runs: Sequence[Recording], readings: Sequence[Reading], settings: CaseSection) -> bool:
    """Returns whether a sweep is settled, or its next run would take too much time, memory or handles."""
    if len(runs) < MIN_RUNS:
        return False
    count, seconds = runs[-1].iterations or 0, runs[-1].ending.seconds
    next_seconds = seconds + _SWEEP_FACTOR * max(0, seconds - runs[-2].ending.seconds)
    budget = settings.seconds or (settings.timeout if settings.iterations else _LONGEST_SECONDS)
    next_growth = max((_SWEEP_FACTOR * count * reading.trend.rate for reading in readings), default=0)
    handles = [r.trend.growth for r in readings if r.resource in ("fd", "thread", "context")]
    return (
        next_seconds > min(budget, settings.timeout / 2)
        or next_growth > _SWEEP_OVERSHOOT * (settings.max_growth or GROWTH)
        or max(handles, default=0) > _MAX_SWEEP_HANDLES
        or (count >= 2 * ITERATIONS and _is_settled(readings))
    )
