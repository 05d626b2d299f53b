"""Measures batches, and keeps a dead Docker daemon from costing each of them its own timeouts."""

import threading
import time
from collections.abc import Callable, Sequence

from leakmatrix.engines.api import timeout_s
from leakmatrix.engines.gpus import Gpu
from leakmatrix.execute.host import Host
from leakmatrix.execute.measure import measure
from leakmatrix.execute.outcomes import Outcome, from_error
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.plan.jobs import Job


class Measurer:
    """After a job has failed on a transient fault, the daemon must answer before another job begins."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self._in_doubt = False
        self._outage: LeakmatrixError | None = None
        self._next_look = 0.0
        self._looking = threading.Lock()

    def measure(self, jobs: Sequence[Job], gpu: Gpu | None, report: Callable[[Outcome], None]) -> None:
        """Reports one outcome for each job, unless the host is closed first."""
        owed = {job.id(gpu.model if gpu else None): job for job in jobs}

        def note(outcome: Outcome) -> None:
            del owed[outcome.result.id]
            self._in_doubt |= outcome.retryable and self.host.engine.name == "docker"
            report(outcome)

        try:
            problem: Exception | None = self._current_outage()
            if not problem:
                measure(self.host, jobs, gpu, note)
        except Exception as error:  # such as in removing a cell; the run would wait for these for ever
            problem = error
        if problem:
            for job in owed.values():
                report(from_error(job, gpu, problem))

    def _current_outage(self) -> LeakmatrixError | None:
        """A daemon that restarts is waited for once. After that, it is only asked now and then."""
        with self._looking:
            if self._in_doubt and time.monotonic() >= self._next_look:
                deadline = time.monotonic() + (0 if self._outage else timeout_s())
                while (outage := _ask_docker()) and time.monotonic() < deadline:
                    if self.host.stopping.wait(1):
                        break
                self._outage, self._in_doubt = outage, bool(outage)
                self._next_look = time.monotonic() + timeout_s() if outage else 0
            return self._outage


def _ask_docker() -> LeakmatrixError | None:
    from leakmatrix.engines.docker import daemon  # not at the top: the SDK is slow to import

    try:
        daemon.connect().close()
    except LeakmatrixError as error:
        return LeakmatrixError(error.message, f"{error.remedy} Then finish the run with --resume.")
    return None
