"""Compares the timings of two results."""

from collections.abc import Iterator

from leakmatrix.measurements.timing.statistics import compare_timings
from leakmatrix.model.differences import Difference, Kind
from leakmatrix.model.results import Result
from leakmatrix.model.units import duration, times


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
    span = f"{duration(before.timing.median_s)} to {duration(after.timing.median_s)}"
    yield Difference(
        kinds[change.verdict],
        f"takes {times(change.ratio, change.interval)}, {span}",
        change.ratio,
        change.interval,
    )
