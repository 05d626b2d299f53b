"""Fetches what jobs need, whether or not this machine could run them."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from leakmatrix.execute.host import Host, Prepared, skip_reason
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError, TransientError, UsageError
from leakmatrix.model.redact import redact
from leakmatrix.plan.jobs import Job
from leakmatrix.stacks.target import Target

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fetched:
    case: str
    cell: dict[str, str]
    status: Literal["fetched", "skipped", "error"]
    reason: str = ""


def fetch_jobs(host: Host, jobs: Sequence[Job], target: Target | None) -> list[Fetched]:
    persistent: set[str] = set()
    return [_fetch(host, job, target, persistent) for job in jobs]


def _fetch(host: Host, job: Job, target: Target | None, persistent: set[str]) -> Fetched:
    try:
        if reason := skip_reason(job, None, host.arch):
            raise NotApplicableError(reason)
        in_image = _prepare_with_retries(host, job, target, persistent).stack.in_image
        if target and in_image:
            raise NotApplicableError(
                f"Its {' and '.join(in_image)} is in an image, which the cache does not hold",
                "Fetch it with --engine docker, and move it with `docker save`.",
            )
    except UsageError:
        raise
    except LeakmatrixError as error:
        is_skipped = isinstance(error, NotApplicableError)
        return Fetched(job.case.name, job.cell, "skipped" if is_skipped else "error", redact(str(error)))
    return Fetched(job.case.name, job.cell, "fetched")


def _prepare_with_retries(host: Host, job: Job, target: Target | None, persistent: set[str]) -> Prepared:
    """Retries transient errors.

    One that outlasts the retries is added to `persistent`, so that later jobs do not wait for it again.
    """
    pauses = list(TransientError.pauses_s)
    while True:
        try:
            return host.prepare(job, target)
        except TransientError as error:
            if not pauses or error.message in persistent:
                persistent.add(error.message)
                raise
            log.info("%s will be tried again: %s", job.case.name, error.message)
            time.sleep(pauses.pop(0))
