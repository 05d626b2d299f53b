"""Crosses the axes into cells."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_, getitem

from leakmatrix.model.errors import UsageError
from leakmatrix.model.suggestions import did_you_mean
from leakmatrix.model.versions import Cell, Selector, named_by, select, sort_key
from leakmatrix.spec.axes import find_name
from leakmatrix.spec.matrix import Matrix

MAX_CELLS = 100_000  # This many are still planned within seconds, and would take days to run.


def all_versions(matrix: Matrix) -> dict[str, list[str]]:
    """Returns each axis's listed and included versions, oldest first."""
    versions = {}
    for name, axis in matrix.axes.items():
        included = (version for entry in matrix.include for version in entry.get(name, ()))
        versions[name] = sorted(dict.fromkeys([*axis.versions, *included]), key=sort_key)
    return versions


def selected_versions(matrix: Matrix, only: Selector) -> dict[str, set[str]]:
    """Returns the versions that --only selects on each axis that it names."""
    versions = all_versions(matrix)
    chosen: dict[str, set[str]] = {}
    for word, conditions in only.items():
        name = find_name(word, versions)
        if not name:
            raise UsageError(f"{matrix.file} has no axis {word!r}", did_you_mean(word, versions))
        for condition in [conditions] if isinstance(conditions, str) else conditions:
            if not (found := select(versions[name], [condition])):
                remedy = f"It has {', '.join(versions[name])}."
                raise UsageError(f"{matrix.file} has no {name} {condition}", remedy)
            chosen.setdefault(name, set()).update(found)
    return chosen


def cross(matrix: Matrix, only: Selector) -> tuple[list[Cell], list[Cell]]:
    """Returns the cells that --only selects: those to run, and those that `exclude` takes out.

    An `include` entry is crossed with the axes that it does not name, and wins over `exclude`.
    """
    listed: Mapping[str, Sequence[str]] = {name: list(axis.versions) for name, axis in matrix.axes.items()}
    blocks = [listed, *({**listed, **entry} for entry in matrix.include)]
    count = sum(math.prod(map(len, block.values())) for block in blocks)
    if count > MAX_CELLS:
        raise UsageError(
            f"{matrix.file} makes {count:,} cells, more than the limit of {MAX_CELLS:,}",
            "List fewer versions, or split the matrix into several files.",
        )
    chosen = selected_versions(matrix, only)

    def combinations(block: Selector) -> list[tuple[str, ...]]:
        columns = ([v for v in block[name] if name not in chosen or v in chosen[name]] for name in listed)
        return list(itertools.product(*columns))

    excluded = _excluded(matrix, listed, combinations(listed))
    wanted = dict.fromkeys(cell for cell in combinations(listed) if cell not in excluded)
    wanted |= dict.fromkeys(cell for block in blocks[1:] for cell in combinations(block))
    left_out = (cell for cell in excluded if cell not in wanted)
    return (
        [dict(zip(listed, cell, strict=True)) for cell in wanted],
        [dict(zip(listed, cell, strict=True)) for cell in left_out],
    )


def _excluded(matrix: Matrix, listed: Selector, cells: list[tuple[str, ...]]) -> dict[tuple[str, ...], None]:
    """Each entry is one bit, so a cell costs one AND for each axis, however many entries there are."""
    masks = [_accepting(matrix.exclude, name, versions) for name, versions in listed.items()]
    return dict.fromkeys(cell for cell in cells if matrix.exclude and reduce(and_, map(getitem, masks, cell)))


def _accepting(entries: Sequence[Selector], axis: str, versions: Sequence[str]) -> dict[str, int]:
    """Returns, for each version, a bit mask of the entries that name it or do not name its axis."""
    naming = 0
    by_condition: dict[str, int] = defaultdict(int)
    for bit, entry in enumerate(entries):
        for condition in entry.get(axis, ()):
            naming |= 1 << bit
            by_condition[condition] |= 1 << bit
    masks = dict.fromkeys(versions, ((1 << len(entries)) - 1) ^ naming)
    for condition, bits in by_condition.items():
        for version in named_by(condition, masks):
            masks[version] |= bits
    return masks
