"""Finds the stored result that a bundle is about, and the job that gave it."""

from dataclasses import dataclass
from pathlib import Path

from leakmatrix.decide.stored import narrow, newest_results, stored_runs
from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.results import Result, Run
from leakmatrix.model.versions import Selector, describe
from leakmatrix.plan.jobs import Job, make_plan
from leakmatrix.spec.matrix import Matrix

_MAX_CELLS_LISTED = 8
"""This many examples are enough to show what --only takes."""


@dataclass(frozen=True)
class Subject:
    job: Job
    result: Result
    run: Run
    """The run that the result is from."""
    others: list[Result]
    """The results of the same case in the other cells."""
    control: Result | None


def find_subject(matrix: Matrix, case: str, only: Selector, out: Path) -> Subject:
    """Finds the stored result. If several cells match and just one has a finding, it takes that one."""
    jobs = make_plan(matrix, [case], only).jobs
    if jobs and (jobs[0].case.settings.serve or jobs[0].case.settings.pytest):
        remedy = "Move the leaking lines into a step case, run that, and make the bundle from it."
        raise UsageError("A bundle cannot drive a server or a pytest suite", remedy)
    runs = stored_runs(out)
    stored = newest_results(runs)
    name = jobs[0].case.name if jobs else case
    measured = [r for r in narrow(stored, [name]).results if r.is_measured or r.status == "inconclusive"]
    pairs = [(job, result) for job in jobs for result in measured if result.cell == job.cell]
    pairs = [pair for pair in pairs if pair[1].is_finding] or pairs
    if not pairs:
        raise LeakmatrixError(f"No stored run has measured {name} there", "Run `leakmatrix run` first.")
    cells = list(dict.fromkeys(describe(job.cell) for job, _ in pairs))
    if len(cells) > 1:
        raise UsageError(
            f"That leaves {len(cells)} cells",
            f"Choose one with --only: {'; '.join(cells[:_MAX_CELLS_LISTED])}.",
        )
    job, result = pairs[0]
    controls = (
        other
        for other in stored.results
        if other.case == job.case.settings.control
        and other.is_measured
        and other.gpu == result.gpu
        and other.cell.items() <= result.cell.items()
    )
    run = next(run for run in reversed(runs) if any(result is other for other in run.results))
    return Subject(job, result, run, [r for r in measured if r is not result], next(controls, None))
