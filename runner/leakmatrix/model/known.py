"""Decides how much of a result's findings the entries of `known` cover."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from leakmatrix.model.rates import rate_value
from leakmatrix.model.results import Known, Leak, Result

_SLACK = 1.05
"""A leak that is measured again may read this much above the ceiling that was copied from it."""


def is_at(leak: Leak, pattern: str) -> bool:
    """Returns whether the pattern is found in any name of where the leak is made or kept."""
    frames = [f"{frame.library}: {frame.function or ''}" for frame in leak.stack]
    names = [leak.site, leak.call, leak.created_by, leak.source_line, leak.python_line, leak.holder]
    names += [leak.object, leak.package, *frames, *(frame.function for frame in leak.stack)]
    return any(pattern in name or fnmatchcase(name, pattern) for name in names if name)


def beyond_known(result: Result, entries: Sequence[Known]) -> list[Leak]:
    """Returns the leaks that none of these entries allows. Those with a site take their leaks first."""
    left = list(result.leaks)
    for entry in sorted(entries, key=lambda entry: entry.site is None):
        here = [leak for leak in left if entry.site is None or is_at(leak, entry.site)]
        for resource in {leak.resource for leak in here}:
            total = sum(rate_value(leak) for leak in here if leak.resource == resource)
            if not entry.up_to or total <= _SLACK * entry.up_to.get(resource, 0):
                left = [leak for leak in left if not (leak.resource == resource and leak in here)]
    limited = {resource for entry in entries for resource in entry.up_to}
    # The cost of a known leak is known too, unless a ceiling names its resource.
    return [leak for leak in left if not leak.symptom_of or leak.resource in limited]


def known_reason(result: Result, entries: Sequence[Known]) -> str | None:
    """Returns why the result's findings are known, given the entries for its case and cell."""
    if unlimited := [entry for entry in entries if not entry.is_limited]:
        return unlimited[0].reason
    is_other_finding = result.status == "failed" or result.has_regression
    is_unexplained = result.status == "leak" and (not result.leaks or beyond_known(result, entries))
    if not entries or is_other_finding or is_unexplained:
        return None
    used = [entry for entry in entries if beyond_known(result, [entry]) != beyond_known(result, [])]
    return "; ".join(dict.fromkeys(entry.reason for entry in used or entries))
