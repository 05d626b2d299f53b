"""Ranks whole combinations: finds the newest with no finding, and the nearest one that fixes a finding."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from leakmatrix.decide.differences import version_findings
from leakmatrix.decide.stored import case_names
from leakmatrix.measurements.leak.compare import cures
from leakmatrix.measurements.registry import measurements_named
from leakmatrix.measurements.regressions import version_lines
from leakmatrix.model.differences import WORSE
from leakmatrix.model.results import Measure, Result, Run
from leakmatrix.model.versions import Cell

MAX_RECOMMENDED = 5
"""A longer list of combinations is no longer a recommendation."""


class VersionOrder:
    """Knows the position of each version on its axis."""

    def __init__(self, axes: Mapping[str, Sequence[str]]) -> None:
        self._places = {axis: {v: n for n, v in enumerate(versions)} for axis, versions in axes.items()}

    def of(self, cell: Cell) -> tuple[int, ...]:
        return tuple(places.get(cell.get(axis, ""), -1) for axis, places in self._places.items())

    def move_cost(self, start: Cell, end: Cell) -> tuple[bool, int, int]:
        """Orders moves: upgrades before downgrades, then by axes changed, then by versions crossed."""
        steps = [new - old for old, new in zip(self.of(start), self.of(end), strict=True) if new != old]
        return any(step < 0 for step in steps), len(steps), sum(map(abs, steps))


@dataclass(frozen=True)
class Move:
    """A change from one combination of versions to another."""

    start: dict[str, str]
    end: dict[str, str]
    fixes: list[str]
    """The cases whose findings the move ends."""
    remaining: list[str]
    """The cases that have a finding at both ends."""
    downgrade: bool

    @property
    def changed(self) -> dict[str, str]:
        return {axis: version for axis, version in self.end.items() if self.start.get(axis) != version}


class Combinations:
    """Gathers a run's results by whole combination, although each result covers only some axes."""

    def __init__(self, run: Run) -> None:
        measured = {result.case for result in run.results if result.is_measured}
        self.unmeasured = [name for name in case_names(run) if name not in measured]
        """The cases that were measured nowhere. The advice does not cover them."""
        self._cases = measured
        self._ranks = VersionOrder(run.axes)
        self._worse = {id(result) for _, result in still_worse(run)}
        self._index: dict[tuple[str, ...], dict[tuple[str | None, ...], list[Result]]] = defaultdict(dict)
        for result in run.results:
            if result.case in measured:
                shape = tuple(sorted(result.cell))
                self._index[shape].setdefault(tuple(result.cell[axis] for axis in shape), []).append(result)
        tested = {axis for shape in self._index for axis in shape}
        cells = dict.fromkeys(tuple(item for item in cell.items() if item[0] in tested) for cell in run.cells)
        self.cells = sorted(map(dict, cells), key=self._ranks.of, reverse=True)
        """The cells, newest first and without the axes that no measured case needs."""

    def results(self, cell: Cell) -> list[Result]:
        return [r for shape, found in self._index.items() for r in found.get(tuple(map(cell.get, shape)), [])]

    def findings(self, cell: Cell) -> list[Result]:
        return [result for result in self.results(cell) if result.is_finding or id(result) in self._worse]

    def is_fully_measured(self, cell: Cell) -> bool:
        """Returns whether every case that was measured anywhere was measured in this cell."""
        return bool(self._cases) and {r.case for r in self.results(cell) if r.is_measured} == self._cases

    def newest(self) -> list[dict[str, str]]:
        """Returns the combinations with no new finding, except those that another is newer than on every
        axis.
        """
        kept: list[dict[str, str]] = []
        for cell in self.cells:
            rank = self._ranks.of(cell)
            if any(all(a >= b for a, b in zip(self._ranks.of(k), rank, strict=True)) for k in kept):
                continue
            if self.is_fully_measured(cell) and all(
                result.known is not None for result in self.findings(cell)
            ):
                kept.append(cell)
                if len(kept) == MAX_RECOMMENDED:
                    break
        return kept

    def smallest_move(self, start: Cell) -> Move | None:
        """Returns the move to the nearest combination that ends a finding and adds none.

        A move that ends all of the findings is preferred to one that ends only some.
        """
        targets = self.findings(start)
        had = {result.case for result in targets}
        moves = []
        for cell in self.cells:
            results = self.results(cell)
            has = {result.case for result in self.findings(cell)}
            if self.is_fully_measured(cell) and has <= had:
                unproven = {t.case for t in targets for r in results if r.case == t.case and not cures(t, r)}
                if fixes := sorted(had - has - unproven):
                    cost = self._ranks.move_cost(start, cell)
                    moves.append((-len(fixes), cost, Move(dict(start), cell, fixes, sorted(has), cost[0])))
        return min(moves, key=lambda entry: entry[:2])[2] if moves else None


def still_worse(run: Run) -> Iterator[tuple[Measure, Result]]:
    """Yields the results that have a regression or inherit one, each with its measurement.

    A regression is marked only where it began, but later versions keep it until one is as good as before.
    """
    for measurement in measurements_named({key[0] for r in run.results for key, _ in version_findings(r)}):
        for _, line in version_lines(run.results, run.axes, attrgetter(measurement.name)):
            baseline, *later = (run.results[index] for index in line)
            for result in later:
                if any(found.kind in WORSE for found in measurement.compare(baseline, result)):
                    yield measurement.name, result
                else:
                    baseline = result
