"""Asks each cell for the tests of its suites, and puts a job for each test in the suite's place."""

import logging
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace

from leakmatrix.execute.outcomes import Batch, Outcome
from leakmatrix.execute.pool import Pool
from leakmatrix.model.results import Result
from leakmatrix.plan.jobs import Job, Plan
from leakmatrix.spec.suites import cases_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Collected:
    plan: Plan
    failures: Mapping[str, Result] = field(default_factory=dict)
    """The result of each suite that gave no tests, by its job's id without a GPU."""


def collect_tests(plan: Plan, open_pool: Callable[[], Pool]) -> Collected:
    """Which tests there are depends on the cell, so a pool of its own runs pytest's collection in each."""
    suites = [job for job in plan.jobs if job.case.is_suite and not job.skip]
    if not suites:
        return Collected(plan)
    with closing(open_pool()) as pool:
        model = next(iter(pool.gpu_models), None)
        batches = [Batch((job,), model if job.case.settings.gpu else None) for job in suites]
        batches = [batch for batch in batches if model or not batch.jobs[0].case.settings.gpu]
        if not batches:
            return Collected(plan)
        log.info("Collecting tests.")
        pool.start(batches, [])
        keys = {batch.jobs[0].id(batch.gpu_model): batch.jobs[0].id(None) for batch in batches}
        outcomes = {keys[outcome.result.id]: outcome for outcome in pool.outcomes()}
    # Where two suites share a test, the later one's settings apply.
    jobs = {each.id(None): each for job in plan.jobs for each in _expanded(job, outcomes.get(job.id(None)))}
    with_jobs = {job.case.name for job in plan.jobs}
    cases = {job.case.name: job.case for job in jobs.values()}
    idle = [case for case in plan.cases if case.name not in with_jobs]
    return Collected(
        replace(plan, cases=[*cases.values(), *idle], jobs=list(jobs.values())),
        {key: outcome.result for key, outcome in outcomes.items() if not outcome.tests},
    )


def _expanded(job: Job, outcome: Outcome | None) -> list[Job]:
    if not outcome or not outcome.tests:
        return [job]
    return [replace(job, case=case) for case in cases_of(job.case, outcome.tests)]
