"""Finds how two results of one case differ. Every command that says "new", "worse" or "fixed" uses this."""

from leakmatrix.measurements.leak.compare import leak_differences
from leakmatrix.measurements.timing.compare import timing_differences
from leakmatrix.model.differences import Difference
from leakmatrix.model.results import Result


def differences(before: Result | None, after: Result | None) -> list[Difference]:
    """Returns what changed in leaks, failures and timing. The list is never empty."""
    if not (before and after and before.is_measured and after.is_measured):
        sides = (("before", before), ("after", after))
        return [Difference("unmeasured", "; ".join(f"{side}: {_status(r)}" for side, r in sides))]
    found = [*leak_differences(before, after), *timing_differences(before, after)]
    return found or [Difference("unmeasured", "was neither checked for leaks nor timed")]


def _status(result: Result | None) -> str:
    if result is None:
        return "no stored result"
    return result.status if result.is_measured else f"{result.status} ({result.reason.rstrip('.')})"
