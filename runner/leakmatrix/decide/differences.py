"""Finds how two results of one case differ. Every command that says "new", "worse" or "fixed" uses this."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from leakmatrix.decide.phrases import noun_of
from leakmatrix.measurements.api import Measurement
from leakmatrix.measurements.leak.compare import leak_differences
from leakmatrix.measurements.registry import MEASUREMENTS
from leakmatrix.measurements.timing.compare import describe_slowdown
from leakmatrix.model.differences import Difference, Kind
from leakmatrix.model.rates import rate
from leakmatrix.model.results import Measure, Result, outcome_of

REGRESSIONS: dict[Measure, tuple[Kind, str]] = {
    "output": ("changed output", "changes its output"),
    "memory": ("more memory", "needs more memory"),
}
"""For each measurement that reports in `Result.regressions`: the kind, and a phrase for a headline."""


@dataclass(frozen=True)
class Row:
    """One difference in one case."""

    case: str
    cell: dict[str, str]
    """The versions that are the same on both sides."""
    before: Result | None
    after: Result | None
    difference: Difference


def differences(before: Result | None, after: Result | None) -> list[Difference]:
    """Returns what changed in each measurement that either side took. The list is never empty."""
    if not (before and after and has_run(before) and has_run(after)):
        return [_no_verdict(before, after)]
    if "failed" in (before.status, after.status):
        return [
            replace(found, measure="leak") if found.kind == "new leak" else found
            for found in leak_differences(before, after)
        ]
    found = [
        each for measurement in MEASUREMENTS for each in measured_differences(measurement, before, after)
    ]
    return found or [_no_verdict(before, after)]


def measured_differences(measurement: type[Measurement], before: Result, after: Result) -> list[Difference]:
    """Returns what one measurement says of two results that ran to their end.

    An `inconclusive` leak verdict takes nothing from the other measurements of the same result.
    """
    name = measurement.name
    if has_value(before, name) and has_value(after, name):
        return [replace(found, measure=name) for found in measurement.compare(before, after)]
    if not any(name in result.measured or has_value(result, name) for result in (before, after)):
        return []
    sides = {side: r for side, r in (("before", before), ("after", after)) if not has_value(r, name)}
    text = f"was not checked for {noun_of(name)} {' or '.join(sides)}"
    if reasons := [result.reason.rstrip(".") for result in sides.values() if name in result.measured]:
        text += f" ({reasons[-1]})"
    return [Difference("unmeasured", text, measure=name)]


def has_run(result: Result) -> bool:
    return result.status not in ("skipped", "error")


def has_value(result: Result, measure: Measure) -> bool:
    """Says whether a result holds what this measurement finds."""
    if measure == "leak":
        return outcome_of(result) in ("pass", "leak")
    return result.status != "failed" and getattr(result, measure) is not None


def own_findings(result: Result) -> Iterator[Difference]:
    """Yields each finding of a result, as a difference from a result that has none."""
    if result.status == "failed":
        yield Difference("crash", f"fails: {result.reason.rstrip('.')}")
    elif result.status == "leak":
        yield Difference(
            "new leak", f"leaks {rate(result.leaks[0])}" if result.leaks else "leaks", measure="leak"
        )
    yield from (difference for _, difference in version_findings(result))


def version_findings(result: Result) -> Iterator[tuple[tuple[Measure, str, str], Difference]]:
    """Yields what is worse than in the version before, each with its measurement, axis and that version."""
    for each in result.regressions:
        text = f"{each.text}, compared with {each.axis} {each.than}"
        kind, _ = REGRESSIONS[each.measure]
        yield (each.measure, each.axis, each.than), Difference(kind, text, measure=each.measure)
    if result.timing and (slower := result.timing.slower):
        text = describe_slowdown(slower, f" as with {slower.axis} {slower.than}")
        yield ("timing", slower.axis, slower.than), Difference("slower", text, measure="timing")


def _no_verdict(before: Result | None, after: Result | None) -> Difference:
    sides = (("before", before), ("after", after))
    return Difference("unmeasured", "; ".join(f"{side}: {_status(result)}" for side, result in sides))


def _status(result: Result | None) -> str:
    if result is None:
        return "no stored result"
    return result.status if result.is_measured else f"{result.status} ({result.reason.rstrip('.')})"
