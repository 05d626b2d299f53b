"""Puts a plan and the results so far together as a Run."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from leakmatrix.execute import controls
from leakmatrix.execute.options import RunOptions
from leakmatrix.measurements.registry import MEASUREMENTS
from leakmatrix.model.bundled import own_version
from leakmatrix.model.known import known_reason
from leakmatrix.model.results import CaseInfo, Known, Result, Run
from leakmatrix.model.versions import Cell, cell_matches, is_floating, select
from leakmatrix.plan.jobs import Plan
from leakmatrix.spec.matrix import is_part_of


def empty_run(plan: Plan, run_id: str, started: str, is_narrowed: bool = False) -> Run:
    cases = [
        CaseInfo(
            name=c.name, needs=list(c.needs), summary=c.settings.summary or "", control=c.settings.control
        )
        for c in plan.cases
    ]
    return Run(
        id=run_id,
        started=started,
        complete=False,
        is_narrowed=is_narrowed,
        leakmatrix=own_version(),
        matrix=plan.matrix.file.name,
        axes=plan.axes,
        cells=[dict(cell) for cell in plan.cells],
        cases=cases,
        known=plan.matrix.known,
        results=[],
    )


def annotate(result: Result, plan: Plan, options: RunOptions) -> Result:
    """Adds what the matrix file and the command line say about a result."""
    words = ["leakmatrix", "run", "-f", str(plan.matrix.file), "--case", result.case]
    words += [word for axis, label in result.cell.items() for word in ("--only", f"{axis}={label}")]
    words += ["--engine", options.engine] * (options.engine != "auto") + ["--offline"] * options.offline
    versions = result.versions | result.cell
    entries = [
        index
        for index, entry in enumerate(plan.matrix.known)
        if _names(entry, result) and _covers(entry, versions, result.versions, plan)
    ]
    result = result.model_copy(update={"command": shlex.join(words), "known_entries": entries})
    return _with_known(result, plan.matrix.known)


def _with_known(result: Result, known: Sequence[Known]) -> Result:
    reason = known_reason(result, [known[index] for index in result.known_entries])
    reason = reason or ("planted" if controls.is_planted(result.case) else None)
    return result if reason == result.known else result.model_copy(update={"known": reason})


def _names(entry: Known, result: Result) -> bool:
    """An entry may name a suite, or a file or a class in one, and then stands for all its tests."""
    return entry.case == result.case or ("::" in result.case and is_part_of(result.case, entry.case))


def _covers(entry: Known, cell: Cell, exact: Cell, plan: Plan) -> bool:
    """`latest` and ranges are judged by what they resolved to."""
    return all(
        cell.get(axis) in select(plan.axes[axis], conditions)
        or (set(conditions).isdisjoint(plan.axes[axis]) and cell_matches(exact, {axis: conditions}))
        or (is_floating(cell.get(axis, "")) and cell_matches(exact, {axis: conditions}))
        for axis, conditions in entry.when.items()
    )


def with_results(run: Run, order: Iterable[str], results: Mapping[str, Result]) -> Run:
    ordered = [results[job_id] for job_id in order if job_id in results]
    marked: Sequence[Result] = [result for result in ordered if not controls.is_self_check(result)]
    for measurement in MEASUREMENTS:
        marked = measurement.mark_regressions(marked, run.axes)
    update = {
        "results": [_with_known(result, run.known) if result.known_entries else result for result in marked],
        "controls": [result for result in ordered if controls.is_self_check(result)],
        "trusted": not any(map(controls.gave_wrong_answer, ordered)),
    }
    return run.model_copy(update=update)
