"""Warns of the releases in a stack that the atlas has found to leak."""

from collections.abc import Iterable, Sequence

from leakmatrix.catalogue.advisories import Held, Notice, notices
from leakmatrix.decide.phrases import MAX_LISTED_IN_FULL, listing
from leakmatrix.execute.advisories import held_by
from leakmatrix.model.resources import Resource
from leakmatrix.model.results import Run
from leakmatrix.model.units import amount
from leakmatrix.model.versions import sort_key


def warnings_for(held: Iterable[Held]) -> list[str]:
    """Returns a line for each advisory, with the inferred releases apart from the measured ones."""
    groups: dict[tuple[int, str, bool], list[Notice]] = {}
    for notice in notices(held):
        groups.setdefault((id(notice.advisory), notice.evidence, notice.is_of_toolkit), []).append(notice)
    return [_line(sorted(group, key=lambda notice: sort_key(notice.version))) for group in groups.values()]


def run_warnings(run: Run) -> list[str]:
    """A version that no case ran with is known only as the matrix file spells it."""
    resolved = [pair for result in run.results for pair in held_by(result)]
    ran = {pair for result in run.results if result.versions for pair in result.cell.items()}
    listed = [pair for cell in run.cells for pair in cell.items() if pair not in ran]
    return warnings_for([*resolved, *listed])


def _line(group: Sequence[Notice]) -> str:
    advisory, evidence = group[0].advisory, group[0].evidence
    versions = listing([notice.version for notice in group], limit=MAX_LISTED_IN_FULL)
    subject = f"{advisory.library} {'of CUDA ' * group[0].is_of_toolkit}{versions}"
    leaks = (
        f"{advisory.call} {'may leak' if evidence == 'possible' else 'leaks'} {_rates(group)} in each call"
    )
    leaks += f", {advisory.condition}" if advisory.condition else ""
    doubt = {
        "measured": "",
        "inferred": " This is inferred from measured releases on both sides.",
        "possible": " This is inferred: of the measured releases on both sides, only one leaks.",
    }
    return f"{subject}: {leaks}.{doubt[evidence]} {advisory.fix}"


def _rates(group: Sequence[Notice]) -> str:
    measured = {release.result: release.rates for notice in group for release in notice.releases}
    leaking = list(filter(None, measured.values()))
    largest: dict[Resource, float] = {}
    for resource, rate in (pair for rates in leaking for pair in rates.items()):
        largest[resource] = max(rate, largest.get(resource, 0))
    return "up to " * (len(leaking) > 1) + listing([amount(*pair) for pair in largest.items()])
