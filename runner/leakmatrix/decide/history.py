"""Follows one case in one cell from run to run."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from leakmatrix.decide.packages import describe_packages, package_changes
from leakmatrix.measurements.output.compare import output_differences
from leakmatrix.measurements.timing.statistics import last_step
from leakmatrix.model.results import Result, Run, Status, outcome_of
from leakmatrix.model.units import duration, size

Key = tuple[str, frozenset[tuple[str, str]], str | None]

FLIP_WINDOW = 10
"""Flips are counted over this many runs, so that an old unstable spell is soon forgotten."""
MIN_FLIPS = 3
"""A verdict is unstable from this many unexplained changes. Two could be one fault that came and went."""
_MAX_PACKAGES = 8
"""A note names this many changed packages. `compare` lists them all for two runs."""
_PEAKS = {"peak_device": "GPU memory", "peak_resident": "resident memory"}


@dataclass(frozen=True)
class Point:
    """One run's result."""

    run_id: str
    started: str
    status: Status
    rate: float | None
    """The rate per iteration of the resource that leaked last. It is 0 for no leak, and None if unknown."""
    median_s: float | None
    peak_device: int | None = None
    peak_resident: int | None = None


@dataclass(frozen=True)
class Timeline:
    """The history of one case in one cell on one GPU model."""

    points: list[Point]
    """The results, oldest first."""
    notes: list[str]


class _Entry(NamedTuple):
    run: Run
    result: Result

    @property
    def day(self) -> str:
        return self.run.started[:10]


class History:
    """An index of runs by case, cell and GPU model. Untrusted runs are no evidence, and are left out."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._entries: dict[Key, list[_Entry]] = defaultdict(list)
        for run in sorted({run.id: run for run in runs if run.trusted}.values(), key=lambda run: run.id):
            for result in run.results:
                self._entries[key_of(result)].append(_Entry(run, result))

    def results(self, result: Result) -> list[Result]:
        """Returns every stored result of the same case, cell and GPU model, oldest first."""
        return [entry.result for entry in self._entries.get(key_of(result), [])]

    def of(self, result: Result) -> Timeline:
        entries = self._entries.get(key_of(result), [])
        resource = next((e.result.leaks[0].resource for e in reversed(entries) if e.result.leaks), None)
        points = [_point(entry, resource) for entry in entries]
        judged = [entry for entry in entries if outcome_of(entry.result)]
        notes = [_since(judged), _flips(judged), _timing_step(entries), _output_change(entries)]
        notes += [_memory_step(entries, field, noun) for field, noun in _PEAKS.items()]
        return Timeline(points, [note for note in notes if note])


def key_of(result: Result) -> Key:
    return result.case, frozenset(result.cell.items()), result.gpu


def what_changed(before: Result, after: Result) -> list[str]:
    """Lists what differed between two measurements of one cell.

    The host is ignored, because CI systems give it a new name in every run.
    """
    changes = [
        f"{axis} went from {before.versions[axis]} to {version}"
        for axis, version in after.versions.items()
        if before.versions.get(axis, version) != version
    ]
    named = {(before.versions.get(axis), version) for axis, version in after.versions.items()}
    if packages := [c for c in package_changes(before, after) if (c.before, c.after) not in named]:
        changes.append(describe_packages(packages, _MAX_PACKAGES))
    if before.driver and after.driver and before.driver != after.driver:
        changes.append(f"the driver went from {before.driver} to {after.driver}")
    if before.case_digest and after.case_digest and before.case_digest != after.case_digest:
        changes.append("the case was edited")
    return changes


def _point(entry: _Entry, resource: str | None) -> Point:
    run, result = entry
    median_s = result.timing.median_s if result.timing else None
    peaks = (getattr(result.memory, field, None) for field in _PEAKS)
    return Point(run.id, run.started, result.status, _rate(result, resource), median_s, *peaks)


def _rate(result: Result, resource: str | None) -> float | None:
    """Returns the rate of all the result's leaks of one resource together."""
    if rates := [leak.per_iteration for leak in result.leaks if leak.resource == resource]:
        return None if None in rates else sum(rate or 0.0 for rate in rates)
    return 0.0 if outcome_of(result) in ("pass", "leak") and resource not in result.unwatched else None


def _cause(before: _Entry, after: _Entry) -> str:
    changes = what_changed(before.result, after.result)
    if before.run.engine != after.run.engine:
        changes.append(f"the engine went from {before.run.engine} to {after.run.engine}")
    if changes:
        return f"In that run {' and '.join(changes)}."
    packages = "the packages, " * bool(before.result.packages and after.result.packages)
    return f"The versions, {packages}the driver and the case were the same as in the run before."


def _since(judged: list[_Entry]) -> str | None:
    streaks = [(name, list(group)) for name, group in groupby(judged, lambda e: outcome_of(e.result))]
    if len(judged) < 2 or (len(streaks) == 1 and streaks[0][0] == "pass"):
        return None
    outcome, streak = streaks[-1]
    verb = {"leak": "leaked", "failed": "failed", "pass": "passed"}[str(outcome)]
    if len(streaks) == 1:
        return f"Has {verb} in all {len(streak)} runs that measured it, since {streak[0].day}."
    return f"Has {verb} since {streak[0].day}. {_cause(streaks[-2][1][-1], streak[0])}"


def _flips(judged: list[_Entry]) -> str | None:
    recent = [entry.result for entry in judged[-FLIP_WINDOW:]]
    flips = sum(
        outcome_of(before) != outcome_of(after) and not what_changed(before, after)
        for before, after in pairwise(recent)
    )
    if flips < MIN_FLIPS:
        return None
    return (
        f"Flips: the verdict changed {flips} times in the last {len(recent)} runs, with nothing else changed."
    )


def _timing_step(entries: list[_Entry]) -> str | None:
    """The mean shows stalls that the median hides."""
    timed = [(entry, entry.result.timing) for entry in entries if entry.result.timing]
    means = [(entry, 1 / timing.steps_per_s) for entry, timing in timed if timing.steps_per_s]
    medians = [(entry, timing.median_s) for entry, timing in timed]
    return _step("A step", medians, duration) or _step("The mean step, stalls included,", means, duration)


def _memory_step(entries: list[_Entry], field: str, noun: str) -> str | None:
    peaks = [(entry, peak) for entry in entries if (peak := getattr(entry.result.memory, field, None))]
    return _step(f"The peak of {noun}", peaks, size)


def _step(subject: str, series: list[tuple[_Entry, float]], show: Callable[[float], str]) -> str | None:
    step = last_step([value for _, value in series])
    if not step:
        return None
    (before, _), (after, _) = series[step.index - 1 : step.index + 1]
    lasting = "" if step.index < len(series) - 1 else ", in one run so far"
    return (
        f"{subject} went from {show(step.before_s)} to {show(step.after_s)} on {after.day}{lasting}; "
        f"runs otherwise differ by {step.noise:.1%}. {_cause(before, after)}"
    )


def _output_change(entries: list[_Entry]) -> str | None:
    for after, before in pairwise(entry for entry in reversed(entries) if entry.result.output):
        for found in output_differences(before.result, after.result):
            if found.kind == "changed output":
                return f"Since {after.day} it {found.text}. {_cause(before, after)}"
    return None
