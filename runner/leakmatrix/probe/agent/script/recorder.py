"""Samples a process between the turns of its loops, and opens a window on a loop that grows."""

import atexit
import contextlib
import ctypes
import gc
import os
import sys
import threading
import time
from types import FrameType
from typing import Dict, Optional, Type

from .. import collector, pools
from .barrier import Barrier
from .hooks import Hooks
from .levels import Levels
from .log import Log
from .markers import Marker, Markers
from .progress import Progress
from .window import Window

_NEVER = 1 << 62
_READINGS_PER_DOUBLING = 256
"""A sample then has the lowest of ten readings, so that the work of other loops' threads mostly drops out."""
AGENT_LINE = 1 << 30
"""The agent's own allocations carry this line, by which cell/scripts.py leaves them out."""
_OUTER_TURNS = 16
"""A loop with this many turns can be judged, so the loops inside it need not be."""
_WINDOW_SPACING = 4
"""Each window comes at this many times the turns of the last, so that a cache is not blamed for long."""
_WORTH_A_WINDOW_S, _WORTH_A_WINDOW_BYTES = 0.01, 256 << 10
"""A loop that has run for less time and kept less memory is a small part of a set-up."""
_TIMED_LOOP_S = 1
"""A loop that ends by the clock runs this long before its first window, so that it can be judged anyway."""
_OWN_SHARE, _OWN_ALLOWANCE_S = 0.15, 0.5
"""Further windows are opened only while the agent has taken less than this part of the program's time."""
_COLLECTING_SHARE = 0.1
"""Garbage is collected in at most this share of a growing loop's time."""
_IMPORT_SPACING_S = 0.05
"""Imports that are closer together than this are logged as one."""


class Recorder:
    def __init__(self, folder: str, own_folder: str, hooks: Type[Hooks]) -> None:
        self._folder, self._markers = folder, Markers(own_folder)
        self._hooks = hooks(self._markers, self._on_due, self._on_import)
        self._probe = ctypes.PyDLL(None)

    def _begin_process(self) -> None:
        self._log, self._levels = Log(self._folder), Levels(self._probe)
        self._busy = threading.Lock()
        self._progress: Dict[Marker, Progress] = {}
        self._window: Optional[Window] = None
        self._started, self._last_import, self._next_collection = time.monotonic(), 0.0, 0.0
        self._own_s = self._own_cpu_s = self._last_loop_at = 0.0

    def start(self) -> None:
        """A process that the probe is not loaded into is left alone."""
        if hasattr(self._probe, "leakmatrix_trace"):
            self._probe.leakmatrix_trace(0)
            self._probe.leakmatrix_line(0)
            self._begin_process()
            self._log.write("import", at=time.monotonic())
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=self._after_fork)
            atexit.register(self._on_exit)
            self._hooks.start()

    def _on_exit(self) -> None:
        with contextlib.suppress(Exception):
            cpu = time.process_time()
            if self._window and self._window.due:
                self._window.close(sys._getframe())
            self._hooks.stop()
            self._log.write(
                "exit", at=time.monotonic(), own_cpu_s=self._own_cpu_s + time.process_time() - cpu
            )

    def _after_fork(self) -> None:
        with contextlib.suppress(Exception):
            if self._window and self._window.due:
                self._window.close(sys._getframe())
            self._begin_process()
            for marker in self._markers.every():
                marker.turns, marker.due, marker.is_retired = 0, 1, False
            self._log.write("import", at=time.monotonic())

    def _on_import(self) -> None:
        now = time.monotonic()
        if now - self._last_import > _IMPORT_SPACING_S:
            self._last_import = now
            with contextlib.suppress(Exception):
                self._log.write("import", at=now)

    def _on_due(self, marker: Marker, frame: FrameType) -> None:
        if self._log.pid != os.getpid():
            self._after_fork()
        progress = self._progress.get(marker)
        if progress and progress.barrier.arrive():  # The thread that closed it has attended to this turn.
            return
        if not marker.turns or marker.is_retired or not self._busy.acquire(False):
            return
        try:
            # This is decided once, since other threads go on counting turns until the barrier is closed.
            is_pause = not progress or progress.is_sample_due(marker.turns) or self._is_window_due(marker)
            if progress and is_pause:
                progress.barrier.close(time.monotonic() - self._own_s - progress.started)
            self._attend(marker, frame, is_pause)
        finally:
            self._schedule(marker)
            if progress:
                progress.barrier.open()
            self._busy.release()

    def _window_on(self, marker: Marker) -> Optional[Window]:
        window = self._window
        return window if window and window.due and window.marker is marker else None

    def _is_window_due(self, marker: Marker) -> bool:
        window = self._window_on(marker)
        return window is not None and marker.turns >= window.due

    def _schedule(self, marker: Marker) -> None:
        turns, window = marker.turns, self._window_on(marker)
        reading = min(turns + max(1, turns // _READINGS_PER_DOUBLING), 1 << turns.bit_length())
        marker.due = _NEVER if marker.is_retired else min(reading, window.due if window else _NEVER)

    def _attend(self, marker: Marker, frame: FrameType, is_pause: bool) -> None:
        """No exception reaches the program. A sample that fails, as when descriptors run out, is left out."""
        started, cpu = time.monotonic(), time.process_time()
        try:
            self._probe.leakmatrix_line(AGENT_LINE)
            if marker.turns > 1:
                progress, window = self._progress_of(marker, started), self._window_on(marker)
                if self._window:
                    self._window.drop_dead_suspects()
                if not (window and window.is_settling):  # The search takes memory while it watches turns.
                    progress.note(self._levels.read())
                    self._levels.allow_for_trimming()
                if is_pause:
                    self._use_pause(marker, progress, frame, started, cpu)
        except Exception:
            if self._window and self._is_window_due(marker):  # Or each further turn would try it again.
                with contextlib.suppress(Exception):
                    self._window.close(frame)
        finally:
            if self._window and self._window.due:
                self._window.name_line(frame)  # From Python 3.12, this line's own event has come already.
            else:
                self._probe.leakmatrix_line(0)
            self._own_s += time.monotonic() - started
            self._own_cpu_s += time.process_time() - cpu

    def _progress_of(self, marker: Marker, now: float) -> Progress:
        if marker not in self._progress:
            self._progress[marker] = Progress(now - self._own_s, Barrier(marker, self._markers))
            self._levels.collections_before_loop = collector.full_collections()
            self._log.write(
                "marker", marker=id(marker), file=marker.file, line=marker.line, function=marker.function
            )
        return self._progress[marker]

    def _use_pause(
        self, marker: Marker, progress: Progress, frame: FrameType, now: float, cpu: float
    ) -> None:
        """Takes a sample, and opens or advances a window, as far as these are due at this turn."""
        seconds, levels, window = now - self._own_s, self._levels, self._window_on(marker)
        if window and window.is_settling:
            if marker.turns >= window.due:
                window.advance(frame)
                levels.own_heap += levels.settled_heap() - self._heap_after_settling
            return
        is_growing = False
        if progress.is_sample_due(marker.turns):
            if self._is_nested(marker, frame):
                marker.is_retired = True
                self._log.write("nested", marker=id(marker))
                if window:
                    self._close_window(frame)
                return
            is_growing = self._sample(marker, progress, now, cpu)
        if window and marker.turns >= window.due:
            with levels.as_own():
                window.advance(frame)
        elif is_growing and self._is_worth_a_window(marker, progress, seconds):
            self._open_window(marker, progress, frame, seconds)

    def _is_nested(self, marker: Marker, frame: FrameType) -> bool:
        """A function's first line is outside its loops, and two functions may each call the other."""
        around = self._markers.around(frame.f_back if marker.function else frame)
        return any(
            outer is not marker and outer.turns >= _OUTER_TURNS and not outer.is_retired for outer in around
        )

    def _sample(self, marker: Marker, progress: Progress, now: float, cpu: float) -> bool:
        """Logs a sample, and returns whether this turn shows that the loop is growing."""
        if progress.has_grown or not (progress.was_collected or marker.function):
            progress.was_collected |= self._collect_garbage()
        collector.clear_type_cache()
        ledger, in_pools = self._levels.read(), pools.read()
        handles = [len(os.listdir("/proc/self/" + folder)) for folder in ("fd", "task")]
        floors = progress.take_floors(marker.turns, ledger)
        self._log.write(
            "sample",
            marker=id(marker),
            turns=marker.turns,
            at=now,
            seconds=now - self._own_s,
            cpu_seconds=cpu - self._own_cpu_s,
            own_cpu_s=self._own_cpu_s,
            own_work_ended_at=self._levels.own_work_ended_at,
            ledger=ledger,
            floors=floors,
            handles=handles,
            pools=in_pools,
        )
        self._last_loop_at = self._last_loop_at if marker.function else now - self._own_s
        pooled = sum(level.get("live") or level.get("reserved") or 0 for level in in_pools)
        return progress.is_growing(marker.turns, [*floors, *handles, pooled])

    def _collect_garbage(self) -> bool:
        """Returns whether it collected. Garbage is no leak, unless the program's collector is off."""
        started = time.monotonic()
        if started < self._next_collection or not collector.is_collecting():
            return False
        gc.collect()
        self._next_collection = started + (time.monotonic() - started) / _COLLECTING_SHARE
        return True

    def _close_window(self, frame: FrameType) -> None:
        if self._window and self._window.due:
            with self._levels.as_own():
                self._window.close(frame)

    def _on_overdue(self, frame: FrameType) -> None:
        if self._busy.acquire(False):
            try:
                with contextlib.suppress(Exception):
                    self._close_window(frame)
            finally:
                self._busy.release()

    def _open_window(self, marker: Marker, progress: Progress, frame: FrameType, seconds: float) -> None:
        self._close_window(frame)
        progress.next_window = marker.turns * _WINDOW_SPACING
        turn_s = (seconds - progress.started) / (marker.turns - 2)
        self._window = Window(
            marker, turn_s, self._markers, self._hooks, self._probe, self._log, self._on_overdue
        )
        expected = progress.heap_per_turn(marker.turns) * (self._window.due - marker.turns)
        with self._levels.as_own() as heap:
            self._heap_after_settling = heap + int(expected)
            self._window.open(frame)

    def _is_worth_a_window(self, marker: Marker, progress: Progress, seconds: float) -> bool:
        elapsed = seconds - progress.started
        is_early = marker.turns < progress.next_window or (marker.reads_a_clock and elapsed < _TIMED_LOOP_S)
        is_beside_a_loop = bool(marker.function) and self._last_loop_at > seconds - elapsed / 2
        is_taken = bool(self._window and self._window.due and not self._window.is_overdue(slack_s=0))
        if is_early or is_beside_a_loop or is_taken:
            return False
        if progress.next_window:
            return self._own_s < _OWN_ALLOWANCE_S + _OWN_SHARE * (time.monotonic() - self._started)
        is_long = elapsed > _WORTH_A_WINDOW_S and marker.turns >= _OUTER_TURNS
        return is_long or progress.growth() > _WORTH_A_WINDOW_BYTES
