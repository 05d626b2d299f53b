"""Waits for processes that work beside the case's own: a child that is starting up, or a daemon."""

import time
from typing import Callable, Dict, List, Set

from . import procfs
from .counters import Process, SharedCounters

_POLL_S = 0.01
"""A wait lasts little longer than the work, and polling takes little from it."""
_QUIET_S = 0.1
"""A start-up pauses for less than this, unless it waits for a process that is itself at work."""
_NOT_GROWING_S = 2
"""A child that computes for this long without taking memory has started up."""
_START_UP_S = 30
"""Importing PyTorch takes seconds, and several times as long on a busy machine."""
_MAX_START_UP_BYTES = 1 << 30
"""A child that takes more than this while the loop stands still is not merely starting up."""
_MAX_IDLE_WAITS = 8
"""After this many waits in which nothing grew, children evidently grow only when the loop drives them."""


class Activity:
    """Tells for how long some processes have not taken more memory, and not been at work."""

    def __init__(self) -> None:
        self.grown = 0
        self.grew_at = self.worked_at = time.monotonic()
        self._highest: Dict[int, int] = {}

    def has_grown(self, processes: List[Process]) -> bool:
        """Returns whether one of them is new, or holds more than it ever did."""
        found = False
        for process in processes:
            serial, level = process.serial, process.host_memory()
            if serial not in self._highest or level > self._highest[serial]:
                self.grown += level - self._highest.get(serial, level)
                self._highest[serial] = level
                self.grew_at = self.worked_at = time.monotonic()
                found = True
        return found

    def poll(self, processes: List[Process]) -> None:
        if not self.has_grown(processes) and any(procfs.is_at_work(process.pid) for process in processes):
            self.worked_at = time.monotonic()


class StartUps:
    """Lets the young children of a paused loop finish starting, so that a start-up is one jump at most."""

    def __init__(self, counters: SharedCounters, loop_pid: int) -> None:
        self._counters, self._loop_pid = counters, loop_pid
        self._activity = Activity()
        self._first_seen: Dict[int, float] = {}
        self._started: Set[int] = set()
        self._idle_waits = 0
        self._waited = 0.0

    def _young(self) -> List[Process]:
        now = time.monotonic()
        return [
            process
            for process in self._counters.living().values()
            if process.pid != self._loop_pid and process.serial not in self._started
            if now - self._first_seen.setdefault(process.serial, now) < _START_UP_S
        ]

    def wait(self, sleep: Callable[[float], bool]) -> None:
        """`sleep` returns whether the case is still running."""
        activity = self._activity
        if self._idle_waits >= _MAX_IDLE_WAITS or self._waited > _START_UP_S:
            return
        if not activity.has_grown(self._young()):
            return
        began, grown = time.monotonic(), activity.grown
        while sleep(_POLL_S) and self._waited + time.monotonic() - began < _START_UP_S:
            young = self._young()
            activity.poll(young)
            now = time.monotonic()
            if not young or now - activity.worked_at > _QUIET_S:
                break
            if now - activity.grew_at > _NOT_GROWING_S or activity.grown - grown > _MAX_START_UP_BYTES:
                self._started.update(process.serial for process in young)
                break
        self._waited += time.monotonic() - began
        self._idle_waits += activity.grown == grown
