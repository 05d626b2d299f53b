"""Holds the threads that run one loop at the start of a turn, so that a sample has none of their work."""

import sys
import time
from _thread import allocate_lock, get_ident  # gevent later replaces these with ones for greenlets.
from time import sleep as _sleep
from typing import Set

from .. import collector
from .markers import Marker, Markers

_MIN_CALLS = 16
"""A function that threads only start in has fewer, and none of them comes back to its start."""
_TURNS_AWAITED, _SLACK_S, _MAX_WAIT_S = 4, 0.05, 2
"""A thread is awaited for this many of its usual turns, and a little longer since the machine may be busy."""
_MAX_HOLD_S = 2 * _MAX_WAIT_S
"""A thread goes on after this long in any case, since it may have a lock that a finalizer needs."""
_FUTILE_ALLOWANCE_S, _FUTILE_SHARE = 0.1, 0.1
"""Threads may block in a turn, as on an empty queue. Waits that time out get this part of a loop's time."""
_POLL_S = 0.0005
"""This is short beside a turn that holds enough memory to matter."""


class Barrier:
    """Belongs to one marker. One thread at a time closes it, and then opens it again."""

    def __init__(self, marker: Marker, markers: Markers) -> None:
        self._marker, self._markers = marker, markers
        self._first_thread, self._is_shared = get_ident(), False
        self._futile_s = 0.0
        self._gate = allocate_lock()
        self._arrived: Set[int] = set()
        """These threads stand at the marker. It is empty while the barrier is open."""

    def arrive(self) -> bool:
        """Holds this thread while the barrier is closed, and returns whether it was."""
        thread, gate, arrived = get_ident(), self._gate, self._arrived
        self._is_shared |= thread != self._first_thread
        if not arrived or thread in arrived:
            return False
        arrived.add(thread)
        if gate.acquire(timeout=_MAX_HOLD_S):
            gate.release()
        return True

    def close(self, loop_s: float) -> None:
        """Holds the threads that arrive, and waits for the others if it may. The loop has run `loop_s`."""
        self._gate = allocate_lock()  # Some threads may not yet have passed the last one.
        self._gate.acquire()
        self._arrived, self._marker.due = {get_ident()}, 0
        # Without the GIL, reading another thread's frames may crash (python/cpython#152355).
        is_safe = getattr(sys, "_is_gil_enabled", lambda: True)()
        is_repeated = not self._marker.function or self._marker.turns >= _MIN_CALLS
        is_affordable = self._futile_s < _FUTILE_ALLOWANCE_S + _FUTILE_SHARE * loop_s
        if self._is_shared and is_repeated and is_safe and is_affordable:
            self._await_others(loop_s)

    def _await_others(self, loop_s: float) -> None:
        started, missing = time.monotonic(), self._count_missing()
        turn_s = (missing + len(self._arrived)) * loop_s / self._marker.turns
        deadline = started + min(_SLACK_S + _TURNS_AWAITED * turn_s, _MAX_WAIT_S)
        while missing and time.monotonic() < deadline:
            _sleep(_POLL_S)
            missing = self._count_missing()
        self._futile_s += time.monotonic() - started if missing else 0

    def open(self) -> None:
        if self._arrived:
            self._arrived = set()
            self._gate.release()

    def _count_missing(self) -> int:
        with (
            collector.paused()
        ):  # A collection in this call can deadlock Python 3.11 (python/cpython#106883).
            frames = [frame for thread, frame in sys._current_frames().items() if thread not in self._arrived]
        return sum(self._marker in self._markers.around(frame) for frame in frames)
