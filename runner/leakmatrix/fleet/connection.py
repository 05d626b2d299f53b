"""The runner's connection to a scheduler. Nothing here waits without end."""

import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client
from distributed.versions import VersionMismatchWarning

from leakmatrix.fleet.roster import Member, build
from leakmatrix.model.errors import LeakmatrixError, UsageError

_SAME_VERSIONS = "Install the same leakmatrix[fleet] and Python on the runner, the scheduler and the workers."
_SETTLING_S = 2

log = logging.getLogger(__name__)


def fleet_timeout_s() -> float:
    """How long a scheduler may stay silent, and how long a job waits for a worker that could take it."""
    return float(os.environ.get("LEAKMATRIX_FLEET_TIMEOUT") or 60)


@contextmanager
def joining(address: str) -> Iterator[None]:
    """Turns what Dask raises on the way to a scheduler into our errors."""
    try:
        yield
    except (OSError, RuntimeError, ValueError, TypeError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) and error.__cause__ else error
        if isinstance(cause, OSError):
            remedy = "Check the address, that `dask scheduler` runs there, and the TLS files on both sides."
            detail = cause.__cause__ or str(cause) or "timed out"
            raise LeakmatrixError(f"The scheduler at {address} does not answer ({detail})", remedy) from None
        remedy = "Write it like tcp://head:8786, or tls://head:8786 with TLS files in Dask's configuration."
        raise UsageError(f"Dask cannot use the address {address} ({cause})", remedy) from None


class Connection:
    def __init__(self, address: str) -> None:
        self.address = address
        for name in ("distributed", "distributed.client"):  # each fault is told once, with its remedy
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with joining(address), warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            # A client that fails to start keeps its thread, and would block whoever collects it as garbage.
            self.client: Any = Client.__new__(Client)
            try:
                Client.__init__(self.client, address, timeout=fleet_timeout_s(), set_as_default=False)  # type: ignore[no-untyped-call]
            except BaseException:
                with suppress(AttributeError):  # it failed before it had anything to close
                    self.close()
                raise

    def call(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Calls a method of the client with a time limit."""

        async def answer() -> Any:
            return await method(*args, **kwargs)  # on the client's own loop, its methods are coroutines

        return self._within_time(answer)

    def _within_time(self, request: Callable[[], Any]) -> Any:
        with suppress(OSError):
            if self.client.status == "running":
                return self.client.sync(request, callback_timeout=fleet_timeout_s())
        raise self.lost()

    def lost(self) -> LeakmatrixError:
        remedy = "Start it and its workers again, then finish the run with --resume."
        return LeakmatrixError(f"The scheduler at {self.address} stopped answering", remedy)

    def members(self) -> list[Member]:
        workers = self._within_time(lambda: self.client.scheduler.identity())["workers"]
        return [Member(address, worker["resources"]) for address, worker in sorted(workers.items())]

    def ask_workers(self, addresses: list[str], function: Callable[..., Any], *args: Any) -> dict[str, Any]:
        """The answers by address, without those of workers that have gone."""
        with suppress(LeakmatrixError):
            return dict(self.call(self.client.run, function, *args, workers=addresses, on_error="ignore"))
        return {}

    def result(self, future: Any) -> Any:
        """Raises what the task raised, and gives None if its result was lost with its worker."""
        if self.client.status != "running" or future.cancelled():
            raise self.lost()
        try:
            return (
                self.client.sync(lambda: future, callback_timeout=fleet_timeout_s())
                if future.done()
                else None
            )
        except TimeoutError:
            if future.status == "error":
                raise
            return None

    def require_same_build(self) -> None:
        try:
            theirs = f"leakmatrix {self.call(self.client.run_on_scheduler, build)}"
        except (ImportError, AttributeError):
            theirs = "no leakmatrix that this one can work with"
        if theirs != f"leakmatrix {build()}":
            raise LeakmatrixError(f"The scheduler has {theirs}, and this runner {build()}", _SAME_VERSIONS)

    def await_members(self) -> list[Member]:
        """The workers that can take this runner's jobs, once there is one."""
        deadline = time.monotonic() + fleet_timeout_s()
        found = self.members()
        if not any(member.build for member in found):
            log.info("Waiting for a worker to join %s.", self.address)
            before: list[Member] = []
            while (found != before or not any(m.build for m in found)) and time.monotonic() < deadline:
                time.sleep(_SETTLING_S)  # workers that start together arrive one by one
                before, found = found, self.members()
        usable = [member for member in found if member.build == build()]
        others = sorted({f"{m.host} has {m.build}" for m in found if m.build and m not in usable})
        mismatch = f"This runner has leakmatrix {build()}, but {', and '.join(others)}"
        if others and not usable:
            raise LeakmatrixError(mismatch, _SAME_VERSIONS)
        if others:
            log.warning("%s. Those workers get no job.", mismatch)
        if not usable:
            remedy = f"Start them with `leakmatrix worker {self.address}`."
            raise LeakmatrixError(f"The fleet at {self.address} has no leakmatrix workers", remedy)
        return usable

    def close(self) -> None:
        """The scheduler then cancels what this runner has submitted."""
        with suppress(OSError):
            self.client.close(timeout=2)
