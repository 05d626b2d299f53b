"""Merges the runs in an output folder into one, and selects parts of it."""

from collections.abc import Collection, Sequence
from pathlib import Path

from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.results import CaseInfo, Result, Run
from leakmatrix.model.versions import Selector, select, sort_key
from leakmatrix.spec.axes import find_name
from leakmatrix.store.runs import RESULTS, load_run, load_runs

_Place = frozenset[tuple[str, str]]


def stored_runs(out: Path) -> list[Run]:
    """Returns the runs in an output folder, oldest first. It also takes a run folder or a results.json."""
    if out.is_file() or (out / RESULTS).is_file():
        return [load_run(out)]
    if runs := load_runs(out):
        return runs
    raise LeakmatrixError(f"There is no stored run in {out}", "Run `leakmatrix run` first, or pass --out.")


def newest_results(runs: Sequence[Run]) -> Run:
    """Returns a run that holds the newest trusted result for each case, cell and GPU model."""
    trusted = [run for run in runs if run.trusted]
    if not trusted:
        raise LeakmatrixError("No stored run can be trusted", "Fix the failed self-check and run again.")
    cases: dict[str, CaseInfo] = {}
    kept: dict[str, dict[_Place, dict[str | None, Result]]] = {}
    for run in trusted:
        for case in run.cases:
            if case.name in cases and set(cases[case.name].needs) != set(case.needs):
                kept.pop(case.name, None)  # Its old cells lack an axis, or have one too many.
            cases[case.name] = case
        for result in run.results:
            _keep(result, kept.setdefault(result.case, {}).setdefault(frozenset(result.cell.items()), {}))
    last = trusted[-1]
    cells = {
        frozenset(cell.items()): cell
        for run in trusted
        if run.axes.keys() == last.axes.keys()
        for cell in run.cells
    }
    merged = {
        "axes": _all_axes(trusted),
        "cells": list(cells.values()),
        "cases": list(cases.values()),
        "results": [r for places in kept.values() for by_gpu in places.values() for r in by_gpu.values()],
    }
    return last.model_copy(update=merged)


def narrow(run: Run, cases: Sequence[str] = (), only: Selector | None = None) -> Run:
    """Returns the part of a run that --case and --only select."""
    return narrow_each([run], cases, only)[0]


def narrow_each(runs: Sequence[Run], cases: Sequence[str] = (), only: Selector | None = None) -> list[Run]:
    """Returns the same part of several runs. A name is valid if any one of the runs has it."""
    names = dict.fromkeys(name for run in runs for name in case_names(run))
    cases = [_name("case", word, names) for word in cases]
    chosen = {axis: set(versions) for axis, versions in _selected(_all_axes(runs), only or {}).items()}

    def is_chosen(cell: dict[str, str]) -> bool:
        return all(cell[axis] in versions for axis, versions in chosen.items() if axis in cell)

    def part(run: Run) -> dict[str, object]:
        return {
            "cells": list(filter(is_chosen, run.cells)),
            "cases": [case for case in run.cases if not cases or case.name in cases],
            "results": [r for r in run.results if (not cases or r.case in cases) and is_chosen(r.cell)],
        }

    return [run.model_copy(update=part(run)) for run in runs]


def case_names(run: Run) -> list[str]:
    return list(dict.fromkeys([*(case.name for case in run.cases), *(result.case for result in run.results)]))


def pin(run: Run, selector: Selector) -> dict[str, str]:
    """Returns the one stored version that a selector names on each of its axes."""
    chosen = _selected(run.axes, selector)
    for axis, versions in chosen.items():
        if len(versions) > 1:
            raise UsageError(f"That names several versions of {axis}", f"Pick one of {', '.join(versions)}.")
    return {axis: versions[0] for axis, versions in chosen.items()}


def _all_axes(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Returns every version of every axis. Names without a number keep the order of the newest run."""
    axes: dict[str, dict[str, None]] = {}
    for run in reversed(runs):
        for axis, versions in run.axes.items():
            axes.setdefault(axis, {}).update(dict.fromkeys(versions))
    return {axis: sorted(versions, key=sort_key) for axis, versions in axes.items()}


def _selected(axes: dict[str, list[str]], selector: Selector) -> dict[str, list[str]]:
    chosen = {}
    for word, conditions in selector.items():
        axis = _name("axis", word, axes)
        chosen[axis] = select(axes[axis], conditions)
        if not chosen[axis]:
            raise LeakmatrixError(
                f"{axis} {','.join(conditions)} was not measured; the runs have {', '.join(axes[axis])}",
                "List it in the matrix file and run `leakmatrix run`.",
            )
    return chosen


def _name(kind: str, word: str, names: Collection[str]) -> str:
    if name := find_name(word, names):
        return name
    raise UsageError(f"No stored run has the {kind} {word}", f"They have: {', '.join(names)}.")


def _keep(result: Result, by_gpu: dict[str | None, Result]) -> None:
    if result.status == "skipped" and any(old.is_measured for old in by_gpu.values()):
        return  # A skip says something about the host, and nothing about the cell.
    if None in by_gpu and not by_gpu[None].is_measured:
        del by_gpu[None]
    by_gpu[result.gpu] = result
