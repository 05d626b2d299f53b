"""Sorts a plan's jobs into those that are settled without running, and batches to run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leakmatrix.execute.outcomes import Batch, case_digest, make_result
from leakmatrix.model.results import Result
from leakmatrix.plan.jobs import Job
from leakmatrix.stacks.cache import digest
from leakmatrix.stacks.folders import signature

_MAX_TIMED_TOGETHER = 64
"""Each cell of a timed batch stays open until the last round."""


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
) -> Division:
    """A job that needs a GPU runs once on each model. `finished` gives what a resumed run already has."""
    division, fingerprint = Division(), _Fingerprints()
    timed: dict[tuple[str, str | None], list[Job]] = {}
    for job in jobs:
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
            else:
                division.batches.append(Batch((job,), model))
    for (_, model), group in timed.items():
        starts = range(0, len(group), _MAX_TIMED_TOGETHER)
        division.batches += [Batch(tuple(group[at : at + _MAX_TIMED_TOGETHER]), model) for at in starts]
    division.batches.sort(key=_cost)
    return division


def _cost(batch: Batch) -> tuple[bool, int, bool]:
    """Cheap jobs first: little to fetch, nothing to build. Timing, which runs alone, is last."""
    job = batch.jobs[0]
    settings = job.case.settings
    to_fetch = len(job.stack) + len(settings.uses) + len(settings.packages)
    return "timing" in settings.measure, to_fetch, job.case.kind in ("native", "cmake")


class _Fingerprints:
    """Reads each case and each local component once, however many jobs share it."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], str] = {}

    def _once(self, kind: str, name: str, compute: Callable[[], str]) -> str:
        if (kind, name) not in self._seen:
            self._seen[kind, name] = compute()
        return self._seen[kind, name]

    def _path(self, path: str) -> str:
        return self._once("path", path, lambda: signature(Path(path)))

    def __call__(self, job: Job) -> str:
        case = self._once("case", job.case.name, lambda: case_digest(job.case))
        files = [self._path(source.path) for source in job.sources.values() if source.path]
        around = job.defaults
        return digest(case, job.stack, job.sources, files, around.base, around.packages, around.memory)
