"""Says what exceeds an entry of `known`, which ceiling to add, and which entry is stale."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from leakmatrix.decide.phrases import Statement, listing, state, where
from leakmatrix.measurements.leak.compare import causes
from leakmatrix.model.known import beyond_known, is_at
from leakmatrix.model.rates import rate, rate_value
from leakmatrix.model.resources import TABLE, Resource
from leakmatrix.model.results import Known, Result, Run, outcome_of
from leakmatrix.model.units import amount

_HEADROOM = 1.25
"""A suggested ceiling leaves this much room, which is how far a gauge's readings of one leak differ."""


def entries_of(result: Result, run: Run) -> list[Known]:
    return [run.known[index] for index in result.known_entries if index < len(run.known)]


def excess(result: Result, run: Run) -> str:
    """Returns a phrase about a leak that the entries for its case and cell do not allow, if there is one."""
    entries = entries_of(result, run)
    if result.known is not None or not entries or not (leaks := beyond_known(result, entries)):
        return ""
    allowed = listing(list(dict.fromkeys(map(_allowance, entries))))
    place = f" at {leaks[0].site}" if leaks[0].site else ""
    return f"leaks {rate(leaks[0])}{place}, and `known` allows only {allowed}"


def ceiling_advice(results: Sequence[Result], run: Run) -> str:
    """Suggests `up_to` for the leaks that are known through an entry without it."""
    largest: dict[Resource, float] = defaultdict(float)
    for result in results:
        if result.known is not None and not all(entry.up_to for entry in entries_of(result, run)):
            for resource in dict.fromkeys(leak.resource for leak in causes(result)):
                total = sum(rate_value(leak) for leak in result.leaks if leak.resource == resource)
                largest[resource] = max(largest[resource], total)
    ceilings = ", ".join(f"{name}: {_ceiling(name, value)}" for name, value in largest.items() if value > 0)
    return ceilings and f"Its entry would hide a larger leak too, so add `up_to: {{{ceilings}}}`."


def stale_entries(run: Run) -> Iterator[Statement]:
    passing: dict[str, list[Result]] = defaultdict(list)
    applies: dict[int, list[Result]] = defaultdict(list)
    for result in run.results:
        if result.known is not None and outcome_of(result) == "pass" and not result.is_finding:
            passing[result.case].append(result)
        for index in result.known_entries:
            applies[index].append(result)
    for case, results in passing.items():
        yield state(
            f"Gone: {case} passes{where(results)}, though `known` lists it. Narrow that entry.", results
        )
    for index, entry in enumerate(run.known):
        leaking = [result for result in applies[index] if result.status == "leak"]
        if entry.site and leaking and not any(is_at(k, entry.site) for r in leaking for k in r.leaks):
            text = f"Gone: no leak of {entry.case} is at {entry.site}. Remove that entry from `known`."
            yield state(text, leaking)
        elif not applies[index] and _was_looked_for(entry, run):
            yield state(
                f"Unused: the `known` entry for {entry.case} matches no result. Remove or correct it."
            )


def _was_looked_for(entry: Known, run: Run) -> bool:
    """A run that --case or --only has narrowed may just lack the entry's results."""
    if run.is_narrowed is not False or not run.complete:
        return False
    # A cell that did not start has no exact versions, which an entry's `when` may have matched.
    return all(result.is_measured for result in run.results if result.case == entry.case.partition("::")[0])


def _allowance(entry: Known) -> str:
    amounts = " and ".join(amount(resource, most) for resource, most in entry.up_to.items()) or "leaks"
    return f"{amounts} at {entry.site}" if entry.site else amounts


def _ceiling(resource: Resource, value: float) -> str:
    """Rounds up to two digits, in a form that matrix.yaml reads."""
    value, unit = value * _HEADROOM, ""
    for unit in (" B", " KiB", " MiB", " GiB") if TABLE[resource].in_bytes else ():
        if value < 1024 or unit == " GiB":
            break
        value /= 1024
    step = 10 ** (math.floor(math.log10(value)) - 1)
    return f"{math.ceil(value / step) * step:g}{unit}"
