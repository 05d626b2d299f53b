"""Compares the timings of two results, and of the versions within a run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from leakmatrix.measurements.regressions import version_lines
from leakmatrix.measurements.timing.gpu_work import explain
from leakmatrix.measurements.timing.statistics import TAIL_REGRESSION, Change, compare_timings
from leakmatrix.model.differences import Difference, Kind
from leakmatrix.model.results import Result, Slowdown, Statistic, Timing
from leakmatrix.model.units import duration, number, times


def timing_differences(before: Result, after: Result) -> Iterator[Difference]:
    if "failed" in (before.status, after.status):
        return
    if not (before.timing and after.timing):
        if any(r.timing or "timing" in r.measured for r in (before, after)):
            yield Difference("unmeasured", f"has no timing {'after' if before.timing else 'before'}")
        return
    if before.gpu != after.gpu:
        yield Difference("unmeasured", f"was timed on different GPU models ({before.gpu} and {after.gpu})")
        return
    change = compare_timings(before.timing, after.timing)
    kinds: dict[str, Kind] = {
        "same": "unchanged",
        "faster": "faster",
        "ambiguous": "ambiguous",
        "slower": "slower" if change.is_regression else "slightly slower",
    }
    text = describe_change(change, before.timing, after.timing)
    yield Difference(kinds[change.verdict], text, change.ratio, change.interval)


def describe_change(change: Change, before: Timing, after: Timing) -> str:
    old, new = (duration(_duration_s(timing, change.statistic)) for timing in (before, after))
    text = f"takes {times(change.ratio, change.interval, change.statistic)}, {old} to {new}"
    return f"{text}: {why}" if change.is_regression and (why := _why(change, before, after)) else text


def describe_slowdown(slower: Slowdown, versus: str = "") -> str:
    text = f"takes {times(slower.ratio, slower.interval, slower.statistic)}{versus}"
    return f"{text}: {slower.why}" if slower.why else text


def _duration_s(timing: Timing, statistic: Statistic) -> float:
    if statistic == "mean" and timing.steps_per_s:
        return 1 / timing.steps_per_s
    return timing.p95_s if statistic == "p95" else timing.median_s


def _why(change: Change, before: Timing, after: Timing) -> str:
    stalls = ""
    if change.statistic != "median" and before.steps_per_s and after.steps_per_s:
        stalls = f"it stalls now and then, and does {number(after.steps_per_s)} steps a second"
        stalls += f" instead of {number(before.steps_per_s)}"
        if change.statistic == "mean" and after.p95_s >= TAIL_REGRESSION * before.p95_s:
            stalls += f"; the 95th percentile goes from {duration(before.p95_s)} to {duration(after.p95_s)}"
    return "; ".join(filter(None, [stalls, explain(before, after)]))


def mark_slowdowns(results: Sequence[Result], axes: Mapping[str, Sequence[str]]) -> list[Result]:
    """Returns the results, with `Timing.slower` set on each regression against the version before."""
    worst: dict[int, Slowdown] = {}
    for axis, line in timed_lines(results, axes):
        for (previous, before), (index, after) in pairwise(line):
            change = compare_timings(before, after)
            if change.is_regression and (index not in worst or change.ratio > worst[index].ratio):
                than = results[previous].cell[axis]
                worst[index] = Slowdown(
                    axis=axis,
                    than=than,
                    ratio=change.ratio,
                    interval=change.interval,
                    statistic=change.statistic,
                    why=_why(change, before, after),
                )
    return [
        result.model_copy(update={"timing": result.timing.model_copy(update={"slower": worst.get(index)})})
        if result.timing and result.timing.slower != worst.get(index)
        else result
        for index, result in enumerate(results)
    ]


def timed_lines(
    results: Sequence[Result], axes: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, list[tuple[int, Timing]]]]:
    """Yields each series of timings that differ in one axis alone, oldest first, with their indexes."""
    for axis, line in version_lines(results, axes, lambda result: result.timing):
        yield axis, [(index, timing) for index in line if (timing := results[index].timing)]
