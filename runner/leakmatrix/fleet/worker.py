"""The worker's side of a fleet. As a Dask preload, this module makes any Dask worker a leakmatrix worker."""

import copy
import logging
import os
import pickle
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from distributed import Reschedule, get_client, get_worker

from leakmatrix.engines.gpus import Gpu, choose_gpus, loss
from leakmatrix.execute.host import Host
from leakmatrix.execute.outage import Measurer
from leakmatrix.execute.outcomes import Outcome
from leakmatrix.fleet.file_transfer import relocate, unpack
from leakmatrix.fleet.messages import SETTINGS, BatchReply, BatchRequest, RunSettings, metadata_key
from leakmatrix.fleet.resources import resources
from leakmatrix.model.errors import TransientError
from leakmatrix.stacks.cache import Cache

_CLOSE_GRACE_S = 1
"""The scheduler must learn that this worker is leaving before it places the task again."""
_CANCEL_POLL_S = 0.2
"""A cancelled job frees its GPU within this time, and polling at this rate costs almost nothing."""
_MAX_CACHED_RUNS = 4
"""Few runners share a fleet at once, and a run that drops out of the cache is only set up again."""

log = logging.getLogger(__name__)


@cache
def _own_gpu() -> Gpu | None:
    """Returns the first GPU that CUDA_VISIBLE_DEVICES selects."""
    return next(iter(choose_gpus(None)[0]), None)


def _host_name() -> str:
    return os.environ.get("LEAKMATRIX_HOST") or platform.node()


def dask_setup(worker: Any) -> None:
    """Dask calls this before the worker registers with the scheduler."""
    gpu = _own_gpu()
    offers = resources(_host_name(), gpu.model if gpu else None)
    worker.state.total_resources.update(offers)
    worker.state.available_resources.update(offers)


def cached_components(components: list[str]) -> list[str]:
    """Returns the components that this host has fetched before."""
    return list(filter(Cache().note, components))


def run_batch(pickled: bytes, *_placeholders: str) -> BatchReply:
    """Measures one batch. The request comes as bytes, so that Dask does not unpickle it on the scheduler."""
    request: BatchRequest = pickle.loads(pickled)
    worker, gpu = get_worker(), _own_gpu() if request.batch.gpu_model else None
    if gpu and loss(gpu):
        log.error("GPU %s no longer answers, so its worker leaves the fleet.", gpu.index)
        worker.loop.add_callback(worker.close_gracefully, restart=False)
        time.sleep(_CLOSE_GRACE_S)
        raise Reschedule
    measurer = _measurer(request.run)
    host, outcomes = measurer.host, list[Outcome]()

    def place(path: Path) -> Path:
        file_set = request.file_sets[path]
        return unpack(host.cache, file_set, partial(_published, request.run, file_set.name))

    with host.cache.in_use(), _ended_if_cancelled(worker, host):
        measurer.measure([relocate(job, place) for job in request.batch.jobs], gpu, outcomes.append)
        if any(outcome.result.is_measured for outcome in outcomes):
            for component in request.components:
                host.cache.remember(component, True)
    if host.stopping.is_set():
        _measurer.cache_clear()
        raise TransientError("The job was cancelled", "Finish the run with --resume.")
    return BatchReply(outcomes, host.engine.name, host.engine_reason, copy.deepcopy(host.pins.learned))


def _published(run: str, name: str) -> Any:
    return get_client().get_metadata([metadata_key(run), name])  # type: ignore[no-untyped-call]


@lru_cache(maxsize=_MAX_CACHED_RUNS)
def _measurer(run: str) -> Measurer:
    """Returns one measurer for each run, so that what is resolved for one job serves the next."""
    settings: RunSettings = pickle.loads(_published(run, SETTINGS))
    host = Host(settings.options, settings.locked, settings.base_spec)
    host.name = _host_name()
    return Measurer(host)


@contextmanager
def _ended_if_cancelled(worker: Any, host: Host) -> Iterator[None]:
    """Stops the job if its task is cancelled. Dask would let it run on, and keep its GPU."""
    task, over = worker.state.tasks[worker.get_current_task()], threading.Event()

    def watch() -> None:
        while not over.wait(_CANCEL_POLL_S):
            if task.state == "cancelled" or worker.status.name in ("closing", "closed"):
                host.close()
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
