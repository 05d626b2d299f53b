"""Lays the page's matrix out as panels, in which each case has only the axes that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from leakmatrix.render.matrix import Case, Matrix
from leakmatrix.render.tables import Row, Table, groups_by_needs, table_of

MAX_COLUMNS = 30
"""A laptop's screen shows this many compact tiles side by side."""
_WIDE_COLUMNS = 10
"""Up to this many columns have room for full tiles, so a second axis goes across only within it."""
_MAX_SQUARES = 400
"""A browser skips the panels that are out of sight, so none may be much larger than a screen."""
_MIN_GRID_ROWS = 4
"""A case with this many rows is a grid of two axes, which reads best by itself."""
_MIN_ROWS = 12
"""A panel of this many rows is seen at a glance, and keeps the order of the matrix file."""


def panels(matrix: Matrix, *, is_complete: bool) -> list[Table]:
    """Panels with new findings come first, and those that were skipped throughout come last."""
    found = []
    for needs, cases in groups_by_needs(matrix).items():
        table = table_of(matrix, cases, _across(matrix, cases, needs))
        table = _without_gaps(table) if is_complete else table
        if len(table.rows) > _MIN_ROWS:
            ranks = {case.name: _rank([case]) for case in cases}
            table = replace(table, rows=sorted(table.rows, key=lambda row: ranks[row.case.name]))
        found.append((_rank(cases), table))
    return [part for _, table in sorted(found, key=lambda pair: pair[0]) for part in _parts(table)]


def _rank(cases: Sequence[Case]) -> tuple[bool, bool, bool]:
    findings = [e.result for case in cases for e in case.entries.values() if e.result.is_finding]
    is_new = any(result.known is None for result in findings)
    return not is_new, not findings, all(case.is_skipped for case in cases)


def _across(matrix: Matrix, cases: Sequence[Case], needs: frozenset[int]) -> list[int]:
    """The axis with the most versions goes across. Others join it while the panel stays taller than wide."""
    places = [place for case in cases for place in case.entries] or matrix.cells

    def width(axes: Sequence[int]) -> int:
        return len({tuple(place[axis] for axis in axes) for place in places})

    across: list[int] = []
    for axis in sorted(needs, key=lambda axis: (-width([axis]), axis)):
        columns = width([*across, axis])
        limit = _WIDE_COLUMNS if len(places) <= _MAX_SQUARES // 4 else MAX_COLUMNS
        is_tall = len(places) > _MIN_ROWS * width(across) // 2
        if columns <= MAX_COLUMNS if not across else (is_tall and width(across) < columns <= limit):
            across.append(axis)
    return sorted(across)


def _without_gaps(table: Table) -> Table:
    """Leaves out the rows and columns without any result, which `when` or --only kept from running."""
    rows = [row for row in table.rows if any(square.entry for square in row.squares)] or table.rows
    lines = [[replace(square, span=1) for square in row.squares for _ in range(square.span)] for row in rows]
    kept = [at for at in range(len(table.columns)) if any(line[at].entry for line in lines)]
    if not kept or len(kept) == len(table.columns):
        return replace(table, rows=rows)
    narrowed = [
        replace(row, squares=[line[at] for at in kept]) for row, line in zip(rows, lines, strict=True)
    ]
    return replace(table, columns=[table.columns[at] for at in kept], rows=narrowed)


def _parts(table: Table) -> Iterator[Table]:
    """Splits a long table, between cases where they are short enough. A case of many rows stands alone."""
    most = max(_MIN_ROWS, _MAX_SQUARES // max(_WIDE_COLUMNS, len(table.columns)))
    rows: list[Row] = []
    last: list[Row] = []
    for _, group in groupby(table.rows, lambda row: row.case.name):
        own = list(group)
        has_own_grid = max(len(own), len(last)) >= _MIN_GRID_ROWS
        if rows and (has_own_grid or len(rows) + len(own) > most):
            yield replace(table, rows=rows)
            rows = []
        rows, last = rows + own, own
        while len(rows) > 2 * most:
            yield replace(table, rows=rows[:most])
            rows = rows[most:]
    if rows:
        yield replace(table, rows=rows)
