"""Starts a host's workers. Each has a Dask nanny, which starts it again if it dies."""

import asyncio
import logging
import signal
from contextlib import suppress
from typing import Any

import dask
from distributed import Nanny
from distributed.comm.addressing import get_address_host
from distributed.utils import get_ip

from leakmatrix.engines.gpus import choose_gpus
from leakmatrix.fleet.connection import fleet_timeout_s, translating_errors
from leakmatrix.model.errors import UsageError

_CONFIGURATION = {
    # Cells would inherit these settings of malloc and OpenMP, and measure something else.
    "distributed.nanny.pre-spawn-environ": {},
    # Both poll all the time, also during a timing round.
    "distributed.worker.profile.enabled": False,
    "distributed.diagnostics.nvml": False,
}

log = logging.getLogger(__name__)


def serve(
    address: str, gpus: str | None, cpu_workers: int | None, name: str | None, listen: str | None
) -> None:
    """Runs the workers until they are told to stop or the scheduler has gone."""
    chosen, why_none = choose_gpus(gpus)
    if cpu_workers is None:
        cpu_workers = 0 if chosen else 1
    if not chosen and not cpu_workers:
        raise UsageError(why_none, "With --cpu-workers 0, that leaves no worker.")
    if not chosen:
        log.info("%s It takes the jobs that need none.", why_none)
    devices = [gpu.selector for gpu in chosen] + [""] * cpu_workers
    environments = [{"CUDA_VISIBLE_DEVICES": device, "LEAKMATRIX_HOST": name or ""} for device in devices]
    with dask.config.set(_CONFIGURATION), translating_errors(address):
        # By default, a Dask worker listens on every interface.
        listen = listen or get_ip(get_address_host(address))  # type: ignore[no-untyped-call]
        asyncio.run(_serve(address, listen, environments))


async def _serve(address: str, listen: str, environments: list[dict[str, str]]) -> None:
    nannies: list[Any] = [
        Nanny(
            address,
            host=listen,
            nthreads=1,
            env=environment,
            preload=["leakmatrix.fleet.worker"],
            memory_limit=0,  # Each cell has its own limit.
            death_timeout=fleet_timeout_s(),
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.WARNING,
        )
        for environment in environments
    ]

    async def work() -> None:
        await asyncio.gather(*nannies)
        log.info("Workers that have joined %s: %d.", address, len(nannies))
        await asyncio.gather(*(nanny.finished() for nanny in nannies))
        log.info("No worker is left: the scheduler has gone, or the GPUs have.")

    working = asyncio.create_task(work())
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, working.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await working
    finally:
        await asyncio.gather(*(nanny.close() for nanny in nannies))
