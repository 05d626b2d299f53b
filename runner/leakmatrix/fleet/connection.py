"""The runner's connection to a scheduler. Every wait here has a time limit."""

import asyncio
import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client
from distributed.versions import VersionMismatchWarning

from leakmatrix.fleet.resources import WorkerInfo, build_id
from leakmatrix.model.errors import LeakmatrixError, UsageError

_SAME_VERSIONS = "Install the same leakmatrix[fleet] and Python on the runner, the scheduler and the workers."
_JOIN_POLL_S = 2
"""Workers that start together arrive one by one. They have all arrived when none joins for this long."""
_DEFAULT_TIMEOUT_S = 60
"""This is long enough for a nanny to restart a dead worker."""
_CLOSE_TIMEOUT_S = 2
"""Closing is quick unless the scheduler has gone, and then waiting does not help."""

log = logging.getLogger(__name__)


def fleet_timeout_s() -> float:
    """Returns how long a scheduler may stay silent, and how long a job waits for a suitable worker."""
    return float(os.environ.get("LEAKMATRIX_FLEET_TIMEOUT") or _DEFAULT_TIMEOUT_S)


@contextmanager
def translating_errors(address: str) -> Iterator[None]:
    """Turns the errors that Dask raises while it connects to a scheduler into errors with a remedy."""
    try:
        yield
    except (OSError, asyncio.TimeoutError, RuntimeError, ValueError, TypeError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) and error.__cause__ else error
        if isinstance(cause, OSError | asyncio.TimeoutError):
            remedy = "Check the address, that `dask scheduler` runs there, and the TLS files on both sides."
            detail = cause.__cause__ or str(cause) or "timed out"
            raise LeakmatrixError(f"The scheduler at {address} does not answer ({detail})", remedy) from None
        remedy = "Write it like tcp://head:8786, or tls://head:8786 with TLS files in Dask's configuration."
        raise UsageError(f"Dask cannot use the address {address} ({cause})", remedy) from None


class Connection:
    def __init__(self, address: str) -> None:
        self.address = address
        for name in ("distributed", "distributed.client"):  # We report each fault once, with its remedy.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with translating_errors(address), warnings.catch_warnings():
            warnings.simplefilter("ignore", VersionMismatchWarning)
            # A client that fails to start keeps its thread, and would block whoever collects it as garbage.
            self.client: Any = Client.__new__(Client)
            try:
                Client.__init__(self.client, address, timeout=fleet_timeout_s(), set_as_default=False)  # type: ignore[no-untyped-call]
            except BaseException:
                with suppress(AttributeError):  # It may have failed before it had anything to close.
                    self.close()
                raise

    def call(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Calls a method of the client with a time limit."""

        async def answer() -> Any:
            return await method(*args, **kwargs)  # On the client's loop, its methods are coroutines.

        return self._within_time(answer)

    def _within_time(self, request: Callable[[], Any]) -> Any:
        with suppress(OSError):
            if self.client.status == "running":
                return self.client.sync(request, callback_timeout=fleet_timeout_s())
        raise self.lost()

    def lost(self) -> LeakmatrixError:
        remedy = "Start it and its workers again, then finish the run with --resume."
        return LeakmatrixError(f"The scheduler at {self.address} stopped answering", remedy)

    def workers(self) -> list[WorkerInfo]:
        found = self._within_time(lambda: self.client.scheduler.identity())["workers"]
        return [WorkerInfo(address, worker["resources"]) for address, worker in sorted(found.items())]

    def ask_workers(self, addresses: list[str], function: Callable[..., Any], *args: Any) -> dict[str, Any]:
        """Calls a function on workers, and returns the answers by address. Workers that left are omitted."""
        with suppress(LeakmatrixError):
            return dict(self.call(self.client.run, function, *args, workers=addresses, on_error="ignore"))
        return {}

    def result(self, future: Any) -> Any:
        """Returns a task's result or raises its error.

        Returns None if the result was lost with its worker.
        """
        if self.client.status != "running" or future.cancelled():
            raise self.lost()
        try:
            return (
                self.client.sync(lambda: future, callback_timeout=fleet_timeout_s())
                if future.done()
                else None
            )
        except asyncio.TimeoutError:
            if future.status == "error":
                raise
            return None

    def require_same_build(self) -> None:
        try:
            theirs = f"leakmatrix {self.call(self.client.run_on_scheduler, build_id)}"
        except (ImportError, AttributeError):
            theirs = "no leakmatrix that this one can work with"
        if theirs != f"leakmatrix {build_id()}":
            raise LeakmatrixError(f"The scheduler has {theirs}, and this runner {build_id()}", _SAME_VERSIONS)

    def await_workers(self) -> list[WorkerInfo]:
        """Waits for a worker that can take this runner's jobs, and returns all such workers."""
        deadline = time.monotonic() + fleet_timeout_s()
        found = self.workers()
        if not any(info.build_id for info in found):
            log.info("Waiting for a worker to join %s.", self.address)
            before: list[WorkerInfo] = []
            while (found != before or not any(m.build_id for m in found)) and time.monotonic() < deadline:
                time.sleep(_JOIN_POLL_S)
                before, found = found, self.workers()
        usable = [info for info in found if info.build_id == build_id()]
        others = sorted({f"{m.host} has {m.build_id}" for m in found if m.build_id and m not in usable})
        mismatch = f"This runner has leakmatrix {build_id()}, but {', and '.join(others)}"
        if others and not usable:
            raise LeakmatrixError(mismatch, _SAME_VERSIONS)
        if others:
            log.warning("%s. Those workers get no job.", mismatch)
        if not usable:
            remedy = f"Start them with `leakmatrix worker {self.address}`."
            raise LeakmatrixError(f"The fleet at {self.address} has no leakmatrix workers", remedy)
        return usable

    def close(self) -> None:
        """Disconnects. The scheduler then cancels what this runner has submitted."""
        with suppress(OSError):
            self.client.close(timeout=_CLOSE_TIMEOUT_S)
