"""Decides for how long to go on watching the processes that a program leaves running."""

import contextlib
import os
import time
from typing import List

from .activity import Activity
from .counters import SharedCounters

_IDLE_S = 2
"""A process that was merely left behind, and has done nothing for this long, is not the program's work."""
_DAEMON_IDLE_S = 5
"""One that has detached itself is meant to live on, and may well sleep before it starts."""
_MAX_WAIT_S = 10
"""A daemon need never end. This is as long as a loop usually runs."""


def _is_detached(pid: int, session: int) -> bool:
    with contextlib.suppress(OSError):
        return os.getsid(pid) != session
    return False


class Daemons:
    """Create it when the program's first process has ended."""

    def __init__(self, counters: SharedCounters, session: int, seconds: float) -> None:
        self.activity = Activity()
        self.still_working = False
        """Whether the wait was given up while they were at work."""
        self._counters, self._session = counters, session
        self._deadline = time.monotonic() + max(seconds, _MAX_WAIT_S)
        self._is_over = False

    def are_worth_watching(self, pids: List[int]) -> bool:
        """`pids` are the processes that are left. Once the answer is no, it stays so."""
        if pids and not self._is_over:
            self.activity.poll([p for p in self._counters.living().values() if p.pid in pids])
            now = time.monotonic()
            patience = _DAEMON_IDLE_S if any(_is_detached(pid, self._session) for pid in pids) else _IDLE_S
            is_idle = now - self.activity.worked_at > patience
            self.still_working = now > self._deadline and now - self.activity.grew_at < _IDLE_S
            self._is_over = is_idle or now > self._deadline
        return bool(pids) and not self._is_over
