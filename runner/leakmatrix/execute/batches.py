"""Sorts a plan's jobs into those that are settled without running, and batches to run."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from leakmatrix.catalogue.sources import Source
from leakmatrix.execute.host import own_files_state
from leakmatrix.execute.outcomes import Batch, case_digest, make_result
from leakmatrix.model.results import Result
from leakmatrix.plan.jobs import Job
from leakmatrix.spec.matrix import Case
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.imports import imported_files
from leakmatrix.stacks.packages import package_lines
from leakmatrix.stacks.recipes import case_files
from leakmatrix.stacks.sources import provider_for

_MAX_TIMED_TOGETHER = 64
"""Each cell of a timed batch stays open until the last round, so their number needs a limit."""
_MAX_TESTS_TOGETHER = 64
"""This many share the start of pytest, and a large suite still spreads over lanes and hosts."""


@dataclass
class Division:
    order: list[str] = field(default_factory=list)
    """Every result's id, in the plan's order."""
    settled: dict[str, Result] = field(default_factory=dict)
    batches: list[Batch] = field(default_factory=list)
    resumed: list[Batch] = field(default_factory=list)
    """The jobs that were settled by what a resumed run had measured."""
    fingerprints: dict[str, str] = field(default_factory=dict)


def divide(
    jobs: Sequence[Job],
    gpu_models: Sequence[str],
    no_gpu_reason: str,
    finished: Callable[[str, str], Result | None],
    failures: Mapping[str, Result] | None = None,
) -> Division:
    """A job that needs a GPU runs once on each model. `finished` gives what a resumed run already has.

    `failures` has the results of the suites whose tests could not be collected.
    """
    division, fingerprint = Division(), _Fingerprints()
    timed: dict[tuple[str, str | None], list[Job]] = {}
    tests: dict[tuple[str, str | None], list[Job]] = {}
    for job in jobs:
        if failures and (failure := failures.get(job.id(None))):
            division.order.append(failure.id)
            division.settled[failure.id] = failure
            continue
        settings = job.case.settings
        skip = job.skip or (no_gpu_reason if settings.gpu and not gpu_models else None)
        models: Sequence[str | None] = gpu_models if settings.gpu and not skip else [None]
        for model in models:
            job_id = job.id(model)
            division.order.append(job_id)
            if skip:
                division.settled[job_id] = make_result(job, None, status="skipped", reason=skip)
                continue
            division.fingerprints[job_id] = fingerprint(job)
            if result := finished(job_id, division.fingerprints[job_id]):
                division.settled[job_id] = result
                division.resumed.append(Batch((job,), model))
            elif "timing" in settings.measure:
                timed.setdefault((job.case.name, model), []).append(job)
            elif job.case.test:
                tests.setdefault((repr((job.case.root, settings, job.stack)), model), []).append(job)
            else:
                division.batches.append(Batch((job,), model))
    for groups, most in ((timed, _MAX_TIMED_TOGETHER), (tests, _MAX_TESTS_TOGETHER)):
        for (_, model), group in groups.items():
            division.batches += [
                Batch(tuple(group[at : at + most]), model) for at in range(0, len(group), most)
            ]
    division.batches.sort(key=_cost)
    return division


def _cost(batch: Batch) -> tuple[bool, int, bool]:
    """Sorts jobs with little to fetch and nothing to build first. Timing, which runs alone, is last."""
    job = batch.jobs[0]
    settings = job.case.settings
    to_fetch = len(job.stack) + len(settings.uses) + len(settings.packages)
    return "timing" in settings.measure, to_fetch, job.case.kind in ("native", "cmake")


class _Fingerprints:
    """Digests all that goes into a job. Each case and local component is read once for all its jobs."""

    def __init__(self) -> None:
        self._cases: dict[str, str] = {}
        self._sources: dict[str, str | None] = {}
        self._projects: dict[tuple[str, ...], list[str]] = {}

    def _local_state(self, source: Source) -> str | None:
        if (key := repr(source.model_dump())) not in self._sources:
            self._sources[key] = provider_for(source).local_state(source)
        return self._sources[key]

    def _own_files(self, job: Job) -> list[str]:
        if (key := tuple(package_lines(job, job.sources.values()))) not in self._projects:
            self._projects[key] = own_files_state(job)
        return self._projects[key]

    def __call__(self, job: Job) -> str:
        key = repr((job.case.file, job.case.settings)) if job.case.test else job.case.name
        if key not in self._cases:  # The tests of one file have the same code.
            self._cases[key] = _code_digest(job.case)
        case, defaults = self._cases[key], job.defaults
        files = list(filter(None, map(self._local_state, job.sources.values()))) + self._own_files(job)
        return digest(case, job.stack, job.sources, files, defaults.base, defaults.packages, defaults.memory)


def _code_digest(case: Case) -> str:
    """Extends `case_digest` by the imported code that it leaves out. Without such code the two are equal."""
    covered = {file.resolve() for file in case_files(case)}
    further = {}
    is_bundled = case.components is not None  # It imports only libraries by name, so nothing is guessed.
    for file in imported_files(case, guess=not is_bundled):
        if file.resolve() not in covered:
            with suppress(OSError):
                further[os.path.relpath(file, case.root)] = Cache().file_hash(file)
    return digest(case_digest(case), further) if further else case_digest(case)
