"""Writes the sentences that say which versions to move to."""

from collections.abc import Iterator

from leakmatrix.decide.combinations import Combinations, VersionOrder
from leakmatrix.decide.findings import by_case
from leakmatrix.decide.phrases import Statement, listing, state
from leakmatrix.measurements.leak.compare import cures
from leakmatrix.model.results import Result, Run
from leakmatrix.model.versions import describe


def advice(run: Run) -> list[Statement]:
    """Returns no advice for a run that cannot be trusted or that has only one combination."""
    combinations = Combinations(run)
    if not run.trusted or len(combinations.cells) < 2:
        return []
    ranks = VersionOrder(run.axes)
    fixes = [fix for results in by_case(run.results).values() for fix in _fix(results, ranks)]
    return [*newest_statements(combinations), *fixes]


def newest_statements(combinations: Combinations) -> list[Statement]:
    """Names the newest combinations that have no finding."""
    statements: list[Statement] = []
    for cell in combinations.newest():
        results = combinations.results(cell)
        lead = "Newer on another axis, also" if statements else "The newest combination"
        text = f"{lead} with no finding: {describe(cell) or 'the only one'}."
        if known := _names(combinations.findings(cell)):
            text += f" It has the known findings of {known}."
        if others := [r for r in results if r.status == "clean" and "leak" not in r.measured]:
            is_timed = all(result.measured == ["timing"] for result in others)
            text += f" {'Only timed, not' if is_timed else 'Not'} checked for leaks: {_names(others)}."
        if combinations.unmeasured and not statements:
            text += f" Not measured: {listing(combinations.unmeasured)}."
        statements.append(state(text, results))
    return statements or [state("No combination passed every case that was measured.")]


def _names(results: list[Result]) -> str:
    return listing(list(dict.fromkeys(result.case for result in results)))


def _fix(results: list[Result], ranks: VersionOrder) -> Iterator[Statement]:
    """Names the smallest move out of the newest cell in which one case leaks or fails."""
    bad = [result for result in results if result.status in ("leak", "failed")]
    if not bad:
        return
    start = max(bad, key=lambda result: ranks.of(result.cell))
    ends = [r for r in results if r.gpu == start.gpu and r.cell != start.cell and cures(start, r)]
    if not ends:
        return
    end = min(ends, key=lambda result: ranks.move_cost(start.cell, result.cell))
    changed = {axis: version for axis, version in end.cell.items() if start.cell.get(axis) != version}
    left = describe({axis: version for axis, version in start.cell.items() if axis in changed})
    noun = "leak" if start.status == "leak" else "failure"
    if ranks.move_cost(start.cell, end.cell)[0]:
        text = f"No newer version is known to fix the {noun} in {start.case}; go back from {left} to"
    else:
        text = f"To fix the {noun} in {start.case}, move from {left} to"
    yield state(f"{text} {describe(changed)}.", [end, start])
