"""Finds the simplest condition on the axes that separates the cells with a finding from those that pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from leakmatrix.decide.phrases import count, listing
from leakmatrix.model.versions import Cell, describe, numbers

_MAX_VERSIONS_LISTED = 6
"""A longer list of versions no longer fits in a headline."""

Term = dict[str, set[str]]
"""A term holds for a cell that has one of these versions on each of these axes."""

MAX_TERMS = 3
"""A condition with more alternatives is harder to read than the matrix itself."""
MAX_AXES = 4
"""A term with more axes explains nothing that the matrix itself does not."""
_ABSENT = "absent"


@dataclass(frozen=True)
class Blame:
    terms: list[Term]
    """Each bad cell meets one of these terms, and no good cell does. It is empty if no such terms exist."""
    condition: str
    """The terms as a phrase that follows a verb: "with cudnn >= 9.14, whatever the cuda"."""
    alternative: str = ""
    """A sentence about another condition that fits as well, if there is one."""
    deciding_cell: dict[str, str] | None = None
    """The cell whose result would tell the two conditions apart."""


def blame(
    bad: Sequence[Cell],
    good: Sequence[Cell],
    axes: Mapping[str, Sequence[str]],
    possible: Sequence[Cell] = (),
) -> Blame:
    """Explains `bad`, which must not be empty. `possible` lists cells that are known to be able to exist."""
    names = list(dict.fromkeys(axis for cell in (*bad, *good) for axis in cell))
    bad, good = ([{axis: cell.get(axis, _ABSENT) for axis in names} for cell in side] for side in (bad, good))
    order = {axis: _in_order({cell[axis] for cell in (*bad, *good)}, axes.get(axis, ())) for axis in names}
    if not good:
        if len(bad) == 1:
            return Blame([{}], f"with {describe(bad[0])}" if names else "")
        return Blame([{}], f"in {'both' if len(bad) == 2 else f'all {len(bad):,}'} cells that were measured")
    fits = _single_terms(bad, good, names)
    terms = fits[:1] or _cover(bad, good, names)
    if not terms:
        return Blame([], f"in {len(bad):,} of {count(len(bad) + len(good), 'cell')}, with no simple pattern")
    condition = ", or ".join(f"with {_describe_term(term, order)}" for term in terms)
    if len(terms) == 1 and len(terms[0]) > 1:
        condition = f"only {condition}"
    free = [a for a in names if all(a not in term for term in (*terms, *fits)) and _spans(bad, a, order[a])]
    if free:
        condition += f", whatever the {listing(free)}"
    if len(fits) < 2:
        return Blame(terms, condition)
    deciding_cell = _deciding_cell(fits[0], fits[1], bad, good, possible)
    moved = [axis for axis in names if (axis in fits[0]) != (axis in fits[1])]
    alternative = (
        f"{listing(moved)} always moved together, so {_describe_term(fits[1], order)} fits as well; "
        f"measure {describe(deciding_cell)} to tell them apart."
    )
    return Blame(terms, condition, alternative, deciding_cell)


def holds(term: Term, cell: Cell) -> bool:
    return all(cell.get(axis, _ABSENT) in versions for axis, versions in term.items())


def _in_order(seen: set[str], listed: Sequence[str]) -> list[str]:
    return [version for version in listed if version in seen] + sorted(seen.difference(listed))


def _spans(cells: Sequence[Cell], axis: str, versions: Sequence[str]) -> bool:
    return len({cell[axis] for cell in cells}) == len(versions) > 1


def _single_terms(bad: Sequence[Cell], good: Sequence[Cell], names: list[str]) -> list[Term]:
    """Returns every separating term that has the fewest axes, those with the fewest versions first."""
    bad_versions = {axis: {cell[axis] for cell in bad} for axis in names}
    # A term excludes a good cell if it has an axis on which no bad cell has that cell's version.
    separating_axes = {
        frozenset(axis for axis in names if cell[axis] not in bad_versions[axis]) for cell in good
    }
    for size in range(1, MAX_AXES + 1):
        fits = [
            {axis: bad_versions[axis] for axis in chosen}
            for chosen in combinations(names, size)
            if all(not separating.isdisjoint(chosen) for separating in separating_axes)
        ]
        if fits:
            return sorted(fits, key=lambda term: sum(map(len, term.values())))
    return []


def _cover(bad: Sequence[Cell], good: Sequence[Cell], names: list[str]) -> list[Term]:
    """Greedily finds terms that together hold for all bad cells. Returns none if it takes too many."""
    terms: list[Term] = []
    left = list(bad)
    while left:
        seed = {axis: {version} for axis, version in left[0].items()}
        if len(terms) == MAX_TERMS or any(holds(seed, cell) for cell in good):
            return []
        grown = [_grow(seed, names[turn:] + names[:turn], bad, good) for turn in range(len(names))]
        terms.append(max(grown, key=lambda term: (sum(holds(term, cell) for cell in left), -len(term))))
        left = [cell for cell in left if not holds(terms[-1], cell)]
    return terms


def _grow(seed: Term, axes: list[str], bad: Sequence[Cell], good: Sequence[Cell]) -> Term:
    """Drops each axis that the term can do without, then widens the others as far as no good cell gets in."""
    term = dict(seed)
    for axis in axes:
        rest = {name: versions for name, versions in term.items() if name != axis}
        if not any(holds(rest, cell) for cell in good):
            term = rest
    for axis in [axis for axis in axes if axis in term]:
        rest = {name: versions for name, versions in term.items() if name != axis}
        wanted, excluded = ({cell[axis] for cell in side if holds(rest, cell)} for side in (bad, good))
        term[axis] = wanted - excluded
    return term


def _describe_term(term: Term, order: Mapping[str, list[str]]) -> str:
    return " and ".join(f"{axis} {_versions(chosen, order[axis])}" for axis, chosen in term.items())


def _versions(chosen: set[str], measured: list[str]) -> str:
    places = [place for place, version in enumerate(measured) if version in chosen]
    first, last = measured[places[0]], measured[places[-1]]
    if 1 < len(places) == places[-1] - places[0] + 1 and numbers(first):
        if last == measured[-1] and last != _ABSENT:
            return f">= {first}"
        if first == measured[0] and numbers(last):
            return f"<= {last}"
        if len(places) > 2 and numbers(last):
            return f"{first} to {last}"
    return listing([measured[place] for place in places], "or", limit=_MAX_VERSIONS_LISTED)


def _deciding_cell(
    one: Term, other: Term, bad: Sequence[Cell], good: Sequence[Cell], possible: Sequence[Cell]
) -> dict[str, str]:
    """Returns a cell for which only one of two separating terms holds."""
    for cell in possible:
        if holds(one, cell) != holds(other, cell):
            return {axis: cell[axis] for axis in bad[0] if axis in cell}
    # No term can do without any of its axes, so some good cell is outside `other` on this one.
    axis = next(axis for axis in other if axis not in one)
    return {**bad[0], axis: next(cell[axis] for cell in reversed(good) if cell[axis] not in other[axis])}
