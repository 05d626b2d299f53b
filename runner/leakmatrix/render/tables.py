"""Lays a matrix out as tables: a few axes across, and the cases with their other axes down.

A case gets rows only for the axes it needs and the columns are few, so a table grows with the
number of results and not with cases times cells. scripts/pivot.js follows the same rules.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from leakmatrix.render.matrix import ANY, Case, Entry, Matrix, Place, project


@dataclass(frozen=True)
class Square:
    exists: bool
    """False where the versions cannot be combined."""
    entry: Entry | None = None
    span: int = 1
    """The number of columns that it covers. Neighbours that share a result are one wide square."""


@dataclass(frozen=True)
class Row:
    case: Case
    versions: list[tuple[str, str]]
    """The axes of this row, with their versions."""
    squares: list[Square]

    @property
    def has_absent(self) -> bool:
        return not all(square.exists for square in self.squares)

    @property
    def label(self) -> str:
        return ", ".join(f"{axis} {version}" for axis, version in self.versions)


@dataclass(frozen=True)
class Table:
    across: list[int]
    """The axes on the columns, outermost first."""
    axis_names: list[str]
    columns: list[tuple[str, ...]]
    """For each column, its version of each axis in `across`."""
    rows: list[Row]

    def heading(self, level: int) -> list[tuple[str, int]]:
        """Returns one line of the column headings: each version, with the number of columns below it."""
        groups = groupby(self.columns, lambda column: column[: level + 1])
        return [(versions[-1], len(list(columns))) for versions, columns in groups]


def across_for_all(matrix: Matrix, max_columns: int) -> list[int]:
    """Returns the axes for the columns of one table that holds every case."""
    return _choose_across(matrix, list(matrix.cases.values()), range(len(matrix.axes)), max_columns)


def groups_by_needs(matrix: Matrix) -> dict[frozenset[int], list[Case]]:
    groups: dict[frozenset[int], list[Case]] = defaultdict(list)
    for case in matrix.cases.values():
        groups[case.needs].append(case)
    return groups


def tables_by_needs(matrix: Matrix, max_columns: int) -> Iterator[tuple[Table, list[str]]]:
    """Yields a table for each set of needed axes, with the names of the axes that share its results."""
    for needs, cases in groups_by_needs(matrix).items():
        others = [axis.name for at, axis in enumerate(matrix.axes) if at not in needs and axis.versions[1:]]
        yield table_of(matrix, cases, _choose_across(matrix, cases, needs, max_columns)), others


def table_of(matrix: Matrix, cases: Sequence[Case], across: list[int]) -> Table:
    """A result stretches over the columns that share it."""
    listed = {_pick(cell, across) for cell in matrix.cells}
    columns = _with_unplaced(listed, cases, across)
    lines = {needs: _lines(matrix, needs.difference(across), across) for needs in {c.needs for c in cases}}
    rows = []
    for case in cases:
        own = {line: dict(places) for line, places in lines[case.needs].items()}
        for entry in case.unplaced:
            places = own.setdefault(project(entry.place, case.needs.difference(across)), {})
            places |= dict.fromkeys(_columns_of(entry, listed, across), entry.place)
        rows += [
            Row(case, _versions(matrix, line), _squares(case, map(own[line].get, columns)))
            for line in sorted(own)
        ]
    axes_across = [matrix.axes[axis] for axis in across]
    names = [
        tuple("any" if at == ANY else axis.versions[at] for axis, at in zip(axes_across, column, strict=True))
        for column in columns
    ]
    return Table(across, [axis.name for axis in axes_across], names, rows)


def _choose_across(matrix: Matrix, cases: Sequence[Case], axes: Collection[int], limit: int) -> list[int]:
    """Chooses the axes for the columns.

    It adds those that most cases need, while they fit and some case needs them all.
    """
    active = [case for case in cases if not case.is_skipped] or cases
    demand = Counter(axis for case in active for axis in case.needs)
    across: list[int] = []
    for axis in sorted(axes, key=lambda axis: (-demand[axis], axis)):
        wider = [*across, axis]
        if any(case.needs.issuperset(wider) for case in active):
            listed = {_pick(cell, wider) for cell in matrix.cells}
            if len(listed) <= limit and len(_with_unplaced(listed, cases, wider)) <= limit:
                across = wider
    return across


def _with_unplaced(listed: set[Place], cases: Sequence[Case], across: list[int]) -> list[Place]:
    unplaced = (entry for case in cases for entry in case.unplaced)
    return sorted(listed.union(*(_columns_of(entry, listed, across) for entry in unplaced)))


def _columns_of(entry: Entry, listed: set[Place], across: list[int]) -> list[Place]:
    """Returns the columns for a result that is in no cell: those that agree with it, or else a new one."""
    own = _pick(entry.place, across)
    agreeing = [column for column in listed if all(a in (ANY, b) for a, b in zip(own, column, strict=True))]
    return agreeing or [own]


def _lines(matrix: Matrix, down: frozenset[int], across: list[int]) -> dict[Place, dict[Place, Place]]:
    """Returns each row that exists, with a cell for each of its columns that exists."""
    lines: dict[Place, dict[Place, Place]] = defaultdict(dict)
    for cell in matrix.cells:
        lines[project(cell, down)][_pick(cell, across)] = cell
    return lines


def _squares(case: Case, places: Iterable[Place | None]) -> list[Square]:
    squares: list[Square] = []
    for place in places:
        entry = None if place is None else case.find(place)
        if entry and squares and squares[-1].entry is entry:
            squares[-1] = Square(True, entry, squares[-1].span + 1)
        else:
            squares.append(Square(place is not None, entry))
    return squares


def _pick(place: Place, axes: list[int]) -> Place:
    return tuple(place[axis] for axis in axes)


def _versions(matrix: Matrix, place: Place) -> list[tuple[str, str]]:
    return [(axis.name, axis.versions[at]) for axis, at in zip(matrix.axes, place, strict=True) if at != ANY]
