"""What comes of a job."""

import errno
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from leakmatrix.engines.gpus import Gpu
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError, TransientError
from leakmatrix.model.redact import redact
from leakmatrix.model.results import Result
from leakmatrix.model.samples import Samples
from leakmatrix.plan.jobs import Job
from leakmatrix.probe.session import CellError
from leakmatrix.spec.matrix import Case
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.recipes import case_files


@dataclass(frozen=True)
class Batch:
    """Jobs that run together on one GPU: one job, some tests of a suite, or a timed case in each cell."""

    jobs: tuple[Job, ...]
    gpu_model: str | None


@dataclass(frozen=True)
class Outcome:
    result: Result
    samples: Samples | None = None
    retryable: bool = field(default=False, compare=False)
    """It is an error that another try might not meet."""
    tests: tuple[str, ...] = ()
    """The tests that a suite's job found. Their results then take the place of this one."""


def case_digest(case: Case) -> str:
    contents, cache = [], Cache()
    for file in case_files(case):
        with suppress(OSError):
            contents.append(cache.file_hash(file))
    settings = case.settings.model_dump(exclude_defaults=True, exclude={"path", "summary", "control", "env"})
    return digest(
        contents,
        settings,
        {name: redact(value, case.settings.env) for name, value in case.settings.env.items()},
    )


def make_result(job: Job, gpu: Gpu | None, *, reason: str, log: str = "", **fields: Any) -> Result:
    """Every result is made here, so that none holds a credential."""
    env, model = job.case.settings.env, gpu.model if gpu else None
    return Result(
        case=job.case.name,
        cell=job.cell,
        id=job.id(model),
        gpu=model,
        driver=gpu.driver if gpu else None,
        reason=redact(reason, env),
        log=redact(log, env),
        **fields,
    )


def from_error(job: Job, gpu: Gpu | None, error: Exception) -> Outcome:
    reason = str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        reason = (
            "The disk is full. Free space with `leakmatrix prune`, or move the cache with LEAKMATRIX_CACHE."
        )
    elif not isinstance(error, LeakmatrixError):
        reason = f"The runner failed ({type(error).__name__}: {error}). Check with `leakmatrix doctor`."
    status = "skipped" if isinstance(error, NotApplicableError) else "error"
    log = error.log if isinstance(error, CellError) else ""
    return Outcome(
        make_result(job, gpu, status=status, reason=reason, log=log), None, isinstance(error, TransientError)
    )
