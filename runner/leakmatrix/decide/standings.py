"""How whole combinations stand: which are the newest with no finding, and the nearest rid of one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from leakmatrix.decide.stored import case_names
from leakmatrix.measurements.leak.compare import cures
from leakmatrix.measurements.timing.statistics import compare_timings, timed_lines
from leakmatrix.model.results import Result, Run
from leakmatrix.model.versions import Cell

MOST = 5


class Ranks:
    """Where each version stands on its axis."""

    def __init__(self, axes: Mapping[str, Sequence[str]]) -> None:
        self._places = {axis: {v: n for n, v in enumerate(versions)} for axis, versions in axes.items()}

    def of(self, cell: Cell) -> tuple[int, ...]:
        return tuple(places.get(cell.get(axis, ""), -1) for axis, places in self._places.items())

    def effort(self, start: Cell, end: Cell) -> tuple[bool, int, int]:
        """Orders moves: upgrades before downgrades, then by axes changed, then by versions crossed."""
        steps = [new - old for old, new in zip(self.of(start), self.of(end), strict=True) if new != old]
        return any(step < 0 for step in steps), len(steps), sum(map(abs, steps))


@dataclass(frozen=True)
class Move:
    start: dict[str, str]
    end: dict[str, str]
    rid_of: list[str]
    """The cases whose findings it ends."""
    remaining: list[str]
    """The cases that have a finding at both ends."""
    downgrade: bool

    @property
    def changed(self) -> dict[str, str]:
        return {axis: version for axis, version in self.end.items() if self.start.get(axis) != version}


class Standings:
    """What a run says about whole combinations, although each result covers only some axes."""

    def __init__(self, run: Run) -> None:
        measured = {result.case for result in run.results if result.is_measured}
        self.unmeasured = [name for name in case_names(run) if name not in measured]
        """The cases that were measured nowhere, about which no advice says anything."""
        self._cases = measured
        self._ranks = Ranks(run.axes)
        self._slow = {id(result) for result in _still_slow(run)}
        self._index: dict[tuple[str, ...], dict[tuple[str | None, ...], list[Result]]] = defaultdict(dict)
        for result in run.results:
            if result.case in measured:
                shape = tuple(sorted(result.cell))
                self._index[shape].setdefault(tuple(result.cell[axis] for axis in shape), []).append(result)
        tested = {axis for shape in self._index for axis in shape}
        cells = dict.fromkeys(tuple(item for item in cell.items() if item[0] in tested) for cell in run.cells)
        self.cells = sorted(map(dict, cells), key=self._ranks.of, reverse=True)
        """Newest first, and without the axes that no measured case needs."""

    def results(self, cell: Cell) -> list[Result]:
        return [r for shape, found in self._index.items() for r in found.get(tuple(map(cell.get, shape)), [])]

    def bad(self, cell: Cell) -> list[Result]:
        return [result for result in self.results(cell) if result.is_finding or id(result) in self._slow]

    def is_whole(self, cell: Cell) -> bool:
        """Whether every case that was measured anywhere was measured here."""
        return bool(self._cases) and {r.case for r in self.results(cell) if r.is_measured} == self._cases

    def newest(self) -> list[dict[str, str]]:
        """The combinations where all passes or is known, except those that another beats on every axis."""
        kept: list[dict[str, str]] = []
        for cell in self.cells:
            rank = self._ranks.of(cell)
            if any(all(a >= b for a, b in zip(self._ranks.of(k), rank, strict=True)) for k in kept):
                continue
            if self.is_whole(cell) and all(result.known is not None for result in self.bad(cell)):
                kept.append(cell)
                if len(kept) == MOST:
                    break
        return kept

    def smallest_move(self, start: Cell) -> Move | None:
        """The nearest combination that ends a finding and adds none.

        A move that ends all of them comes before one that ends some.
        """
        targets = self.bad(start)
        had = {result.case for result in targets}
        moves = []
        for cell in self.cells:
            results = self.results(cell)
            has = {result.case for result in self.bad(cell)}
            if self.is_whole(cell) and has <= had:
                unproven = {t.case for t in targets for r in results if r.case == t.case and not cures(t, r)}
                if rid_of := sorted(had - has - unproven):
                    effort = self._ranks.effort(start, cell)
                    moves.append(
                        (-len(rid_of), effort, Move(dict(start), cell, rid_of, sorted(has), effort[0]))
                    )
        return min(moves, key=lambda entry: entry[:2])[2] if moves else None


def _still_slow(run: Run) -> Iterator[Result]:
    """A regression is marked only where it began; later versions have it until one is fast again."""
    if not any(result.timing and result.timing.slower for result in run.results):
        return
    for _, line in timed_lines(run.results, run.axes):
        baseline = line[0][1]
        for index, timing in line[1:]:
            if compare_timings(baseline, timing).is_regression:
                yield run.results[index]
            else:
                baseline = timing
