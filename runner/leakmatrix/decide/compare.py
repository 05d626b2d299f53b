"""Compares two sets of versions, or two runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

from leakmatrix.decide.coverage import Coverage, coverage
from leakmatrix.decide.differences import Row, differences, own_findings
from leakmatrix.decide.outcome import FINDING, PASSED, UNMEASURED
from leakmatrix.decide.packages import PackageChange, package_changes
from leakmatrix.decide.phrases import MAX_LISTED_IN_FULL, count, listing, where
from leakmatrix.decide.stored import newest_results, pin
from leakmatrix.model.differences import BETTER, WORSE, Kind
from leakmatrix.model.errors import UsageError
from leakmatrix.model.results import Measure, Result, Run
from leakmatrix.model.versions import Cell, describe

_Place = tuple[str, frozenset[tuple[str, str]]]


@dataclass(frozen=True)
class Comparison:
    """The differences between two sets of versions, or between two runs."""

    before: str
    after: str
    rows: list[Row]
    """The differences, with the most serious first."""
    warnings: list[str]
    trusted: bool = True

    def cases(self, *kinds: Kind) -> list[str]:
        return list(dict.fromkeys(row.case for row in self.rows if row.difference.kind in kinds))

    @cached_property
    def coverage(self) -> Coverage:
        return coverage(self.rows)

    @property
    def checked(self) -> dict[Measure, list[str]]:
        """The cases in which each measurement was compared."""
        return self.coverage.checked

    @property
    def not_checked(self) -> dict[Measure, list[str]]:
        """The cases of which the comparison says nothing, for each measurement."""
        return self.coverage.not_checked

    @cached_property
    def packages(self) -> list[PackageChange]:
        """The installed packages that differ between the sides, in any case."""
        pairs = {(id(row.before), id(row.after)): row for row in self.rows}.values()
        found = (package_changes(row.before, row.after) for row in pairs if row.before and row.after)
        return sorted({change for changes in found for change in changes}, key=str)

    @property
    def exit_code(self) -> int:
        if self.cases(*WORSE):
            return FINDING
        has_answer = any(row.after and row.after.status != "failed" for row in self.rows)
        return PASSED if has_answer and self.trusted and not self.cases("unmeasured") else UNMEASURED

    @property
    def headline(self) -> str:
        worse, better, missing = self.cases(*WORSE), self.cases(*BETTER), self.cases("unmeasured")
        sentences = {"Checked": self.checked, "Not checked": self.not_checked}
        if worse:
            clauses = [f"{listing(worse)} {'gets' if len(worse) == 1 else 'get'} worse"]
        elif self.exit_code != PASSED or not self.checked:
            clauses = ["there is not enough to tell"]
        elif self.not_checked:
            clauses = [f"there is no regression in {self.coverage.describe(sentences.pop('Checked'), 'or')}"]
        else:
            clauses = ["nothing gets worse"]
        if better:
            clauses.append(f"{listing(better)} {'gets' if len(better) == 1 else 'get'} better")
        if slower := self.cases("slightly slower"):
            clauses.append(f"slower by less than a regression: {listing(slower)}")
        if noisy := self.cases("ambiguous"):
            clauses.append(f"too noisy to call: {listing(noisy)}")
        if failing := [
            r.case for r in self.rows if r.difference.kind == "unchanged" and not r.difference.measure
        ]:
            clauses.append(f"failing on both sides: {listing(list(dict.fromkeys(failing)))}")
        if missing:
            clauses.append(f"not measured on both sides: {listing(missing)}")
        covered = (f" {title}: {self.coverage.describe(part)}." for title, part in sentences.items() if part)
        return f"From {self.before} to {self.after}, {'; '.join(clauses)}.{''.join(covered)}"


def compare(run: Run, start: Mapping[str, str], end: Mapping[str, str]) -> Comparison:
    """Returns what changes in a run's results from the versions in `start` to those in `end`."""
    run = newest_results([run])
    sides = ({axis: [version] for axis, version in side.items()} for side in (start, end))
    return compare_cells(run, *(pin(run, side) for side in sides))


def compare_cells(run: Run, start: Cell, end: Cell) -> Comparison:
    """Compares each case on both sides of a move, at every version of the axes that it leaves open.

    An axis that only one side names is held at that version on both.
    """
    start, end = {**end, **start}, {**start, **end}
    moved = {axis for axis in start if start[axis] != end[axis]}
    if not moved:
        raise UsageError(
            "--from and --to name the same versions", "Give an axis a different version in each."
        )
    (before, expected_before), (after, expected_after) = (_side(run, side, moved) for side in (start, end))
    rows: list[Row] = []
    unpaired = []
    for place in {**expected_before, **expected_after}:
        if place in expected_before and place in expected_after:
            rows += _rows(place, before[place], after[place], run.axes)
        else:
            unpaired.append(place)
    paired = {row.case for row in rows}
    for place in [place for place in unpaired if place[0] not in paired]:
        rows += _rows(place, before[place], after[place], run.axes)
    warnings = _warnings(rows)
    if left_out := sorted({describe(dict(sorted(cell))) for case, cell in unpaired if case in paired}):
        warnings.append(f"Left out, because only one side can exist or was planned: {'; '.join(left_out)}.")
    if not rows:
        warnings.append(f"No stored case needs {listing(sorted(moved), 'or')}.")
    return Comparison(describe(start), describe(end), _sorted(rows), warnings)


def compare_runs(old: Run, new: Run) -> Comparison:
    """Compares two runs.

    A result that only the old run has is unmeasured, and a finding that only the new run has is new.
    """
    before, after = (_index(run.results, lambda cell: cell) for run in (old, new))
    axes = {**new.axes, **old.axes}
    rows = [row for place in before for row in _rows(place, before[place], after.get(place, []), axes)]
    added = [result for place in after if place not in before for result in after[place]]
    rows += [
        Row(
            result.case,
            result.cell,
            None,
            result,
            replace(found, text=f"{found.text}; only the later run has it"),
        )
        for result in added
        for found in own_findings(result)
    ]
    warnings = _warnings(rows)
    if others := [result for result in added if not result.is_finding]:
        warnings.append(f"The later run also has {count(len(others), 'result')} with nothing to compare to.")
    warnings += [
        f"Run {run.id} cannot be trusted: a self-check failed." for run in (old, new) if not run.trusted
    ]
    return Comparison(f"run {old.id}", f"run {new.id}", _sorted(rows), warnings, old.trusted and new.trusted)


def _index(results: Sequence[Result], project: Callable[[Cell], Cell]) -> dict[_Place, list[Result]]:
    index: dict[_Place, list[Result]] = defaultdict(list)
    for result in results:
        index[result.case, frozenset(project(result.cell).items())].append(result)
    return index


def _side(run: Run, side: Cell, moved: set[str]) -> tuple[dict[_Place, list[Result]], dict[_Place, None]]:
    """Returns the results on one side, and every case and cell that has a result or was planned."""

    def is_here(cell: Cell) -> bool:
        return not moved.isdisjoint(cell) and all(side.get(axis, v) == v for axis, v in cell.items())

    def rest(cell: Cell) -> Cell:
        return {axis: version for axis, version in cell.items() if axis not in moved}

    found = _index([result for result in run.results if is_here(result.cell)], rest)
    cells = list(filter(is_here, run.cells))
    planned = [
        (
            case.name,
            frozenset((axis, cell[axis]) for axis in case.needs if axis in cell and axis not in moved),
        )
        for case in run.cases
        if not moved.isdisjoint(case.needs)
        for cell in cells
    ]
    return found, dict.fromkeys([*found, *planned])


def _rows(place: _Place, before: list[Result], after: list[Result], axes: Iterable[str]) -> Iterator[Row]:
    """Pairs results from the same GPU model. It pairs across models only where there is no such pair."""
    case, versions = place[0], dict(place[1])
    cell = {axis: versions[axis] for axis in axes if axis in versions}
    pairs: list[tuple[Result | None, Result | None]]
    pairs = [(old, new) for old in before for new in after if old.gpu == new.gpu]
    for old, new in pairs or [(before[-1] if before else None, after[-1] if after else None)]:
        yield from (Row(case, cell, old, new, difference) for difference in differences(old, new))


def _warnings(rows: list[Row]) -> list[str]:
    """Lists what differs between the sides apart from the versions that were asked about."""
    warnings: dict[str, None] = {}
    for row in rows:
        old, new = row.before, row.after
        if not (old and new and old.is_measured and new.is_measured):
            continue
        if old.gpu != new.gpu:
            warnings[f"The GPU differs ({old.gpu} and {new.gpu}), so timings are not compared."] = None
        if old.driver != new.driver and old.driver and new.driver:
            warnings[f"The driver differs ({old.driver} and {new.driver})."] = None
        if new.gpu and new.unwatched and row.difference.measure == "leak":
            unwatched = listing(new.unwatched, limit=MAX_LISTED_IN_FULL)
            warnings[f"{row.case} was checked for leaks without watching {unwatched}."] = None
        if old.host != new.host and row.difference.ratio and row.difference.measure == "timing":
            warnings[f"Timings come from different hosts ({old.host} and {new.host})."] = None
        if old.case_digest != new.case_digest:
            warnings[f"{row.case} was edited between the two measurements."] = None
        for axis in row.cell:
            if old.versions.get(axis) != new.versions.get(axis):
                resolved = f"{old.versions.get(axis)} and {new.versions.get(axis)}"
                warnings[f"{axis} {row.cell[axis]} stood for different releases ({resolved})."] = None
        if new.known is not None and row.difference.kind in WORSE:
            warnings[f"{row.case}{where([new])} is listed under `known`, but is still worse."] = None
    return list(warnings)


def _sorted(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: get_args(Kind).index(row.difference.kind))
