"""Compares the leaks and failures of two results."""

from collections.abc import Iterator

from leakmatrix.model.differences import Difference, Kind
from leakmatrix.model.rates import PER_ITERATION, rate, rate_parts
from leakmatrix.model.resources import Resource
from leakmatrix.model.results import Leak, Result, outcome_of
from leakmatrix.model.units import amount

_SAME_RATE = {"ledger": 1.1, "gauge": 1.25}
"""Up to this ratio, two rates may be one leak measured twice."""


def leak_differences(before: Result, after: Result) -> list[Difference]:
    """What changed between two measured results, timing aside."""
    old, new = outcome_of(before), outcome_of(after)
    if new == "failed":
        if old == "failed":
            return [Difference("unchanged", f"still fails: {after.reason.rstrip('.')}")]
        return [Difference("crash", f"fails: {after.reason.rstrip('.')}")]
    found = [Difference("fixed", "no longer fails")] if old == "failed" else []
    if old is None or new is None:
        if old == new or found:
            return found
        return [Difference("unmeasured", f"was not checked for leaks {'before' if new else 'after'}")]
    if new == "leak" and old != "leak" and not after.leaks:
        return [Difference("new leak", "leaks")]
    found += _leaks(before, after)
    return found or [Difference("unchanged", "still leaks" if new == "leak" else "still passes")]


def would_see(result: Result, leak: Leak) -> bool:
    """Whether a result that does not report this leak had the means to."""
    if outcome_of(result) not in ("pass", "leak") or leak.resource in result.unwatched:
        return False
    return leak.per_iteration is None or result.limits.get(leak.resource, 0) <= leak.per_iteration


def cures(before: Result, after: Result) -> bool:
    """Whether `after` shows that the leak or failure in `before` is gone, and has none of its own."""
    if after.status not in ("clean", "bounded"):
        return False
    return before.status != "leak" or (
        outcome_of(after) == "pass" and all(would_see(after, leak) for leak in causes(before))
    )


def causes(result: Result) -> list[Leak]:
    """A result's leaks, without those that are the cost of another."""
    return [leak for leak in result.leaks if not leak.symptom_of] if result.status == "leak" else []


def _leaks(before: Result, after: Result) -> Iterator[Difference]:
    old, new = _by_resource(before), _by_resource(after)
    for resource, leak in new.items():
        if resource in old:
            limit = max(before.limits.get(resource, 0), after.limits.get(resource, 0))
            yield _resized(old[resource], leak, limit)
        elif leak.symptom_of is None or (leak.symptom_of in old and would_see(before, leak)):
            doubt = "" if would_see(before, leak) else ", which could not have been seen before"
            yield Difference("new leak", f"leaks {rate(leak)}{doubt}")
    for leak in old.values():
        if leak.symptom_of or leak.resource in new:
            continue
        if would_see(after, leak):
            yield Difference("fixed", f"no longer leaks {rate(leak)}")
        else:
            yield Difference("unmeasured", f"leaked {rate(leak)}, which could not have been seen after")


def _by_resource(result: Result) -> dict[Resource, Leak]:
    """Adds up the leaks of each resource, so that one in a second pool counts as growth."""
    totals: dict[Resource, Leak] = {}
    for leak in result.leaks if result.status == "leak" else ():
        if first := totals.get(leak.resource):
            sums = {
                name: value + (getattr(leak, name) or 0)
                for name in ("per_iteration", "per_second", "growth")
                if (value := getattr(first, name)) is not None
            }
            totals[leak.resource] = first.model_copy(update=sums)
        else:
            totals[leak.resource] = leak
    return totals


def _resized(old: Leak, new: Leak, limit: float) -> Difference:
    (was, old_period), (now, period) = rate_parts(old), rate_parts(new)
    if period != old_period:
        was, now = old.growth, new.growth
    if not period == old_period == PER_ITERATION:
        limit = 0
    slack = max(_SAME_RATE[old.measured_by], _SAME_RATE[new.measured_by])
    if abs(now - was) <= limit or max(was, now) <= slack * min(was, now):
        return Difference("unchanged", f"still leaks {rate(new)}")
    kind: Kind = "worse leak" if now > was else "smaller leak"
    direction = "up" if now > was else "down"
    return Difference(kind, f"leaks {rate(new)}, {direction} from {amount(old.resource, was)}")
