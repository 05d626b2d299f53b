"""Runs a case's asynchronous functions, all in one task on one event loop, as one `main()` would."""

import importlib
import time
import warnings
from typing import Any

_CANCEL_TIMEOUT_S = 5
"""A task that has not ended this long after it was cancelled is ignoring the cancellation."""


class EventLoop:
    """asyncio is imported at the first need, so that a synchronous case does not carry it."""

    def __init__(self) -> None:
        self.loop: Any = None
        self.own_seconds = 0.0
        """The time spent on starting and stopping the loop, which is no part of a step."""

    def _start(self) -> None:
        self._asyncio = importlib.import_module("asyncio")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            try:  # Objects that the case has made already may be bound to this loop.
                self.loop = self._asyncio.get_event_loop()
            except RuntimeError:
                self.loop = None
        if self.loop is None or self.loop.is_closed():
            self.loop = self._asyncio.new_event_loop()
            self._asyncio.set_event_loop(self.loop)
        self._request = self.loop.create_future()
        self._task = self.loop.create_task(self._serve())

    async def _serve(self) -> None:
        """Context variables and cancel scopes belong to a task, and so last from setup to teardown."""
        while True:
            awaitable, reply = await self._request
            self._request = self.loop.create_future()
            started = time.perf_counter()
            try:
                reply.set_result((await awaitable, None))
            except GeneratorExit:
                raise
            except BaseException as error:
                reply.set_result((None, error))
            self.own_seconds -= time.perf_counter() - started
            del awaitable, reply

    def run(self, awaitable: Any) -> Any:
        started = time.perf_counter()
        if self.loop is None:
            self._start()
        reply = self.loop.create_future()
        self._request.set_result((awaitable, reply))
        result, error = self.loop.run_until_complete(reply)
        self.own_seconds += time.perf_counter() - started
        if error is not None:
            raise error
        return result

    def clock(self) -> float:
        return time.perf_counter() - self.own_seconds

    def close(self) -> None:
        """Cancels the tasks that are left, as `asyncio.run` does, since Python would log each as an error."""
        if self.loop is None or self.loop.is_closed():
            return
        all_tasks = getattr(self._asyncio, "all_tasks", None) or self._asyncio.Task.all_tasks
        tasks = [task for task in all_tasks(self.loop) if task.cancel()]
        if tasks:
            self.loop.run_until_complete(self._asyncio.wait(tasks, timeout=_CANCEL_TIMEOUT_S))
        self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        self.loop.close()
