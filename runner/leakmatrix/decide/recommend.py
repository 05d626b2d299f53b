"""Recommends a combination of versions from stored results."""

from collections.abc import Sequence
from dataclasses import dataclass

from leakmatrix.decide.advice import newest_statements
from leakmatrix.decide.combinations import MAX_RECOMMENDED, Combinations, Move
from leakmatrix.decide.outcome import FINDING, PASSED, UNMEASURED
from leakmatrix.decide.phrases import Statement, count, listing, state
from leakmatrix.decide.stored import narrow
from leakmatrix.model.results import Run
from leakmatrix.model.versions import Cell, Selector, describe


@dataclass(frozen=True)
class Recommendation:
    cells: list[dict[str, str]]
    moves: list[Move]
    unmeasured: list[str]
    """The cases that were measured nowhere."""
    statements: list[Statement]
    exit_code: int
    """It is 1 if every combination has a finding, and 3 if measurements are missing."""


def recommend_newest(run: Run, cases: Sequence[str] = (), only: Selector | None = None) -> Recommendation:
    combinations = _combinations(run, cases, only)
    cells = combinations.newest()
    all_have_findings = combinations.cells and all(combinations.findings(cell) for cell in combinations.cells)
    code = PASSED if cells else FINDING if all_have_findings else UNMEASURED
    statements = newest_statements(combinations)
    if code == UNMEASURED:
        statements = [
            state("No combination can be recommended: those without a finding were not measured in full.")
        ]
    return Recommendation(cells, [], combinations.unmeasured, statements, code)


def recommend_move(
    run: Run, start: Cell, cases: Sequence[str] = (), only: Selector | None = None
) -> Recommendation:
    """Finds the smallest move from `start`.

    If `start` leaves axes open, it finds a move from each of the newest matching cells that have a finding.
    """
    everything = Combinations(run)
    anywhere = _combinations(run, cases, None) if cases else everything
    combinations = _combinations(run, cases, only) if only else anywhere
    origins = [c for c in anywhere.cells if all(c.get(a, v) == v for a, v in start.items())]
    with_findings = [cell for cell in origins if combinations.findings(cell)]
    moves: list[Move] = []
    statements = []
    for origin in with_findings[:MAX_RECOMMENDED]:
        if move := combinations.smallest_move(origin):
            moves.append(move)
            statements.append(_statement(move, combinations, everything))
        else:
            names = listing(sorted({result.case for result in combinations.findings(origin)}))
            text = f"From {describe(origin)}, no measured combination fixes {names} without another finding."
            statements.append(state(text, combinations.findings(origin)))
    if len(with_findings) > MAX_RECOMMENDED:
        hidden = count(len(with_findings) - MAX_RECOMMENDED, "older cell")
        statements.append(state(f"Not shown: {hidden}. Name more axes in --from."))
    cells, code = (
        [move.end for move in moves],
        PASSED if len(moves) == len(with_findings[:MAX_RECOMMENDED]) else FINDING,
    )
    if not with_findings and origins and all(map(combinations.is_fully_measured, origins)):
        cells, statements = origins, [state(f"There is no finding with {describe(start)}: stay.")]
    elif not with_findings:
        code, statements = UNMEASURED, [state(f"{describe(start)} was not measured in full.")]
    if combinations.unmeasured:
        statements.append(state(f"Not measured: {listing(combinations.unmeasured)}."))
    return Recommendation(cells, moves, combinations.unmeasured, statements, code)


def _combinations(run: Run, cases: Sequence[str], only: Selector | None) -> Combinations:
    """Limits the cells to --only, but keeps the other results, which still show what is slow."""
    return Combinations(narrow(run, cases).model_copy(update={"cells": narrow(run, only=only).cells}))


def _statement(move: Move, combinations: Combinations, everything: Combinations) -> Statement:
    verb = "go back to" if move.downgrade else "move to"
    text = f"From {describe(move.start)}, {verb} {describe(move.changed)}: that fixes {listing(move.fixes)}."
    if move.remaining:
        text += f" It does not fix {listing(move.remaining)}."
    had, has = ({result.case for result in everything.findings(cell)} for cell in (move.start, move.end))
    if added := sorted(has - had):  # These are cases that --case left out.
        text += f" But it brings a finding in {listing(added)}."
    return state(text, combinations.results(move.end))
