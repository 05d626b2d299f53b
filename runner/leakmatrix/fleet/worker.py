"""A worker's side of a fleet. As a Dask preload, this module makes any Dask worker one of ours."""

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
from leakmatrix.fleet.messages import SETTINGS, Order, Reply, Settings, shelf
from leakmatrix.fleet.roster import resources
from leakmatrix.model.errors import TransientError
from leakmatrix.stacks.cache import Cache

log = logging.getLogger(__name__)


@cache
def _own_gpu() -> Gpu | None:
    """The first that CUDA_VISIBLE_DEVICES leaves."""
    return next(iter(choose_gpus(None)[0]), None)


def _host_name() -> str:
    return os.environ.get("LEAKMATRIX_HOST") or platform.node()


def dask_setup(worker: Any) -> None:
    """Dask calls this before the worker registers with the scheduler."""
    gpu = _own_gpu()
    offers = resources(_host_name(), gpu.model if gpu else None)
    worker.state.total_resources.update(offers)
    worker.state.available_resources.update(offers)


def held(components: list[str]) -> list[str]:
    """Those of them that this host has fetched before."""
    return list(filter(Cache().note, components))


def carry_out(pickled: bytes, *_anchors: str) -> Reply:
    """The task. It comes as bytes, which Dask neither looks into nor unpacks on the scheduler."""
    order: Order = pickle.loads(pickled)
    worker, gpu = get_worker(), _own_gpu() if order.batch.gpu_model else None
    if gpu and loss(gpu):
        log.error("GPU %s no longer answers, so its worker leaves the fleet.", gpu.index)
        worker.loop.add_callback(worker.close_gracefully, restart=False)
        time.sleep(1)
        raise Reschedule
    measurer = _measurer(order.run)
    host, outcomes = measurer.host, list[Outcome]()

    def place(path: Path) -> Path:
        parcel = order.parcels[path]
        return unpack(host.cache, parcel, partial(_from_shelf, order.run, parcel.name))

    with host.cache.in_use(), _ended_if_cancelled(worker, host):
        measurer.measure([relocate(job, place) for job in order.batch.jobs], gpu, outcomes.append)
        if any(outcome.result.is_measured for outcome in outcomes):
            for component in order.components:
                host.cache.remember(component, True)
    if host.stopping.is_set():
        _measurer.cache_clear()
        raise TransientError("The job was cancelled", "Finish the run with --resume.")
    return Reply(outcomes, host.engine.name, host.engine_reason, copy.deepcopy(host.pins.learned))


def _from_shelf(run: str, name: str) -> Any:
    return get_client().get_metadata([shelf(run), name])  # type: ignore[no-untyped-call]


@lru_cache(maxsize=4)
def _measurer(run: str) -> Measurer:
    """One for each run, so that what is resolved for one job serves the next."""
    settings: Settings = pickle.loads(_from_shelf(run, SETTINGS))
    host = Host(settings.options, settings.locked, settings.base_spec)
    host.name = _host_name()
    return Measurer(host)


@contextmanager
def _ended_if_cancelled(worker: Any, host: Host) -> Iterator[None]:
    """Dask lets a cancelled task run on, and this one would keep its GPU after the runner has gone."""
    task, over = worker.state.tasks[worker.get_current_task()], threading.Event()

    def watch() -> None:
        while not over.wait(0.2):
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
