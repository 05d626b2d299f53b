"""Runs batches on this host: a lane for each GPU, and one for the jobs that need none."""

import os
import queue
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Protocol

from leakmatrix.engines.driver_keepalive import driver_kept_loaded
from leakmatrix.engines.gpus import Gpu, choose_gpus, loss
from leakmatrix.execute.host import Host, first_base_image_spec
from leakmatrix.execute.options import RunOptions
from leakmatrix.execute.outage import Measurer
from leakmatrix.execute.outcomes import Batch, Outcome, from_error
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Entries

_CORES = len(os.sched_getaffinity(0))
_THREADS_WITHOUT_GPU = min(4, _CORES)


def _threads_for_each(gpus: int) -> int:
    """One measures while the others fetch, start containers and compile, which can take far longer."""
    fewest = min(4, max(2, _CORES // 2))
    share_of_cores = _CORES // 2 // max(1, gpus)
    return min(8, max(fewest, share_of_cores))


class Pool(Protocol):
    """Where batches run: this host, or a fleet."""

    gpu_models: Sequence[str]
    no_gpu_reason: str
    engine: str
    """With its reason. A fleet learns them as outcomes arrive."""
    engine_reason: str
    learned: Entries
    """What was resolved, for the lock file."""
    check_ids: list[str]
    """The ids of the self-checks' results. They grow when a host joins a fleet."""

    def start(self, batches: Sequence[Batch], checks: Sequence[Batch]) -> None:
        """Takes the batches in the order in which they should begin. Each host runs the self-checks first."""

    def outcomes(self) -> Iterator[Outcome]:
        """Exactly one for each job, as they arrive."""

    def close(self) -> None:
        """Ends whatever still runs."""


class HostPool:
    def __init__(self, options: RunOptions, locked: Entries) -> None:
        self._options, self._locked = options, locked
        self._gpus, self.no_gpu_reason = choose_gpus(options.gpus)
        self.gpu_models: Sequence[str] = sorted({gpu.model for gpu in self._gpus})
        self.engine, self.engine_reason = "none", "No job can run here."
        self.learned: Entries = {}
        self.check_ids: list[str] = []
        self._lost: set[Gpu] = set()
        self._arrived: queue.Queue[Outcome] = queue.Queue()
        self._expected = 0
        self._threads: list[threading.Thread] = []
        self._cleanup = ExitStack()

    def start(self, batches: Sequence[Batch], checks: Sequence[Batch]) -> None:
        self.check_ids = [check.jobs[0].id(check.gpu_model) for check in checks]
        batches = [*checks, *batches]
        jobs = [job for batch in batches for job in batch.jobs]
        self._cleanup.enter_context(Cache().in_use())
        for used in (gpu for gpu in self._gpus if any(b.gpu_model == gpu.model for b in batches)):
            self._cleanup.enter_context(driver_kept_loaded(used))
        host = Host(self._options, self._locked, first_base_image_spec(jobs))
        self._cleanup.callback(host.close)
        self.engine, self.engine_reason, self.learned = (
            host.engine.name,
            host.engine_reason,
            host.pins.learned,
        )
        self._expected = len(jobs)
        waiting = {
            model: deque(b for b in batches if b.gpu_model == model) for model in [None, *self.gpu_models]
        }
        lanes: list[Gpu | None] = [*self._gpus * _threads_for_each(len(self._gpus))]
        lanes += [None] * _THREADS_WITHOUT_GPU
        measurer = Measurer(host)
        for gpu in lanes:
            arguments = measurer, gpu, waiting[gpu.model if gpu else None]
            self._threads.append(threading.Thread(target=self._work, args=arguments, daemon=True))
            self._threads[-1].start()

    def _work(self, measurer: Measurer, gpu: Gpu | None, waiting: deque[Batch]) -> None:
        while not measurer.host.stopping.is_set():
            lost = self._loss(gpu) if gpu else None
            if gpu and lost and any(o.model == gpu.model and o not in self._lost for o in self._gpus):
                return  # those take over its queue
            try:
                batch = waiting.popleft()
            except IndexError:
                return
            if lost:
                for job in batch.jobs:
                    self._arrived.put(from_error(job, gpu, lost))
            else:
                measurer.measure(batch.jobs, gpu, self._arrived.put)

    def _loss(self, gpu: Gpu) -> LeakmatrixError | None:
        if error := loss(gpu):
            self._lost.add(gpu)
        return error

    def outcomes(self) -> Iterator[Outcome]:
        for _ in range(self._expected):
            yield self._arrived.get()
        for thread in self._threads:
            thread.join()

    def close(self) -> None:
        self._cleanup.close()
