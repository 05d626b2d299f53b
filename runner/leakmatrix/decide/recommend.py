"""Which combination to use, from stored results."""

from collections.abc import Sequence
from dataclasses import dataclass

from leakmatrix.decide.advice import newest_statements
from leakmatrix.decide.outcome import FINDING, PASSED, UNMEASURED
from leakmatrix.decide.standings import MOST, Move, Standings
from leakmatrix.decide.stored import narrow
from leakmatrix.decide.words import Statement, count, listing, state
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
    """1 if findings bar every way, 3 if missing measurements do."""


def recommend_newest(run: Run, cases: Sequence[str] = (), only: Selector | None = None) -> Recommendation:
    standings = _standings(run, cases, only)
    cells = standings.newest()
    barred = standings.cells and all(standings.bad(cell) for cell in standings.cells)
    code = PASSED if cells else FINDING if barred else UNMEASURED
    statements = newest_statements(standings)
    if code == UNMEASURED:
        statements = [
            state("No combination can be recommended: those without a finding were not measured in full.")
        ]
    return Recommendation(cells, [], standings.unmeasured, statements, code)


def recommend_move(
    run: Run, start: Cell, cases: Sequence[str] = (), only: Selector | None = None
) -> Recommendation:
    """The smallest move from `start`. If that leaves axes open, from the newest such cells with a finding."""
    everything = Standings(run)
    anywhere = _standings(run, cases, None) if cases else everything
    standings = _standings(run, cases, only) if only else anywhere
    origins = [c for c in anywhere.cells if all(c.get(a, v) == v for a, v in start.items())]
    troubled = [cell for cell in origins if standings.bad(cell)]
    moves: list[Move] = []
    statements = []
    for origin in troubled[:MOST]:
        if move := standings.smallest_move(origin):
            moves.append(move)
            statements.append(_told(move, standings, everything))
        else:
            names = listing(sorted({result.case for result in standings.bad(origin)}))
            text = f"From {describe(origin)}, no measured combination fixes {names} without another finding."
            statements.append(state(text, standings.bad(origin)))
    if len(troubled) > MOST:
        statements.append(
            state(f"Not shown: {count(len(troubled) - MOST, 'older cell')}. Name more axes in --from.")
        )
    cells, code = [move.end for move in moves], PASSED if len(moves) == len(troubled[:MOST]) else FINDING
    if not troubled and origins and all(map(standings.is_whole, origins)):
        cells, statements = origins, [state(f"There is no finding with {describe(start)}: stay.")]
    elif not troubled:
        code, statements = UNMEASURED, [state(f"{describe(start)} was not measured in full.")]
    if standings.unmeasured:
        statements.append(state(f"Not measured: {listing(standings.unmeasured)}."))
    return Recommendation(cells, moves, standings.unmeasured, statements, code)


def _standings(run: Run, cases: Sequence[str], only: Selector | None) -> Standings:
    """--only limits where to go; the results outside it still tell what is slow."""
    return Standings(narrow(run, cases).model_copy(update={"cells": narrow(run, only=only).cells}))


def _told(move: Move, standings: Standings, everything: Standings) -> Statement:
    verb = "go back to" if move.downgrade else "move to"
    text = f"From {describe(move.start)}, {verb} {describe(move.changed)}: that fixes {listing(move.rid_of)}."
    if move.remaining:
        text += f" It does not fix {listing(move.remaining)}."
    had, has = ({result.case for result in everything.bad(cell)} for cell in (move.start, move.end))
    if added := sorted(has - had):  # cases that --case left out
        text += f" But it brings a finding in {listing(added)}."
    return state(text, standings.results(move.end))
