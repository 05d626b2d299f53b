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
from typing import Dict, List, Optional, Type

from .. import collector, pools
from .hooks import Hooks
from .log import Log
from .markers import Marker, Markers
from .window import Window

_NEVER = 1 << 62
_HEAP, _MAX_COLUMNS = 2, 32
"""The heap's place among the probe's levels, and room for all of them."""
_SAMPLES_PER_DOUBLING = 24
"""Samples are then about 3% of the loop apart, as in a step case."""
_OUTER_TURNS = 16
"""A loop with this many turns can be judged, so the loops inside it need not be."""
_FIRST_WINDOW_TURN = 8
"""Growth has been seen over two doublings of the turns by then."""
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


class _Progress:
    """What the recorder remembers of one marker."""

    def __init__(self, seconds: float) -> None:
        self.started = seconds
        self.doublings: List[List[int]] = []
        """The levels at the last three powers of two."""
        self.has_grown = False
        self.next_window = _FIRST_WINDOW_TURN

    def is_growing(self, levels: List[int]) -> bool:
        self.doublings = [*self.doublings[-2:], levels]
        growing = len(self.doublings) == 3 and any(a < b < c for a, b, c in zip(*self.doublings))
        self.has_grown |= growing
        return growing


class Recorder:
    def __init__(self, folder: str, own_folder: str, hooks: Type[Hooks]) -> None:
        self._folder, self._markers = folder, Markers(own_folder)
        self._hooks = hooks(self._markers, self._on_due, self._on_import)
        self._probe = ctypes.PyDLL(None)
        self._levels = (ctypes.c_int64 * _MAX_COLUMNS)()
        # It keeps up to 4,096 attribute names alive, which looks like a leak in a slow loop.
        self._clear_type_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
        self._begin_process()

    def _begin_process(self) -> None:
        self._log = Log(self._folder)
        self._busy = threading.Lock()
        self._progress: Dict[Marker, _Progress] = {}
        self._window: Optional[Window] = None
        self._started, self._last_import, self._next_collection = time.monotonic(), 0.0, 0.0
        self._own_s = self._own_cpu_s = 0.0
        self._own_heap = 0
        """What the agent's windows hold, or have left behind."""

    def start(self) -> None:
        """A process that the probe is not loaded into is left alone."""
        if hasattr(self._probe, "leakmatrix_trace"):
            self._probe.leakmatrix_trace(0)
            self._log.write("import", at=time.monotonic())
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=self._after_fork)
            atexit.register(self._on_exit)
            self._hooks.start()

    def _on_exit(self) -> None:
        with contextlib.suppress(Exception):
            if self._window and self._window.due:
                self._window.close(sys._getframe())
            self._hooks.stop()
            self._log.write("exit", at=time.monotonic())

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
        """No exception reaches the program. A sample that fails, as when descriptors run out, is left out."""
        if self._log.pid != os.getpid():
            self._after_fork()
        if not marker.turns or not self._busy.acquire(False):
            return
        started, cpu = time.monotonic(), time.process_time()
        try:
            turns = marker.turns
            marker.due = min(turns + max(1, turns // _SAMPLES_PER_DOUBLING), 1 << turns.bit_length())
            if turns > 1 and self._is_nested(marker, frame):
                marker.due, marker.is_retired = _NEVER, True
                self._log.write("nested", marker=id(marker))
            elif turns > 1:
                self._sample(marker, frame, started, cpu)
        except Exception:
            pass
        finally:
            if self._window and self._window.due and self._window.marker is marker:
                marker.due = min(marker.due, self._window.due)
            self._own_s += time.monotonic() - started
            self._own_cpu_s += time.process_time() - cpu
            self._busy.release()

    def _is_nested(self, marker: Marker, frame: FrameType) -> bool:
        """A function's first line is outside its loops, and two functions may each call the other."""
        around = self._markers.around(frame.f_back if marker.function else frame)
        return any(
            outer is not marker and outer.turns >= _OUTER_TURNS and not outer.is_retired for outer in around
        )

    def _ledger(self) -> List[int]:
        self._probe.leakmatrix_levels(self._levels)
        levels = list(self._levels)
        levels[_HEAP] -= self._own_heap
        return levels

    def _sample(self, marker: Marker, frame: FrameType, now: float, cpu: float) -> None:
        seconds = now - self._own_s
        if marker not in self._progress:
            self._progress[marker] = _Progress(seconds)
            self._log.write(
                "marker", marker=id(marker), file=marker.file, line=marker.line, function=marker.function
            )
        progress = self._progress[marker]
        window = self._window
        if window and window.marker is marker and window.is_settling:  # The search watches these turns.
            if marker.turns >= window.due:
                window.advance(frame)
                self._own_heap += self._ledger()[_HEAP] - self._heap_after_settling
            return
        if progress.has_grown:
            self._collect_garbage()
        self._clear_type_cache()
        ledger, in_pools = self._ledger(), pools.read()
        handles = [len(os.listdir("/proc/self/" + folder)) for folder in ("fd", "task")]
        self._log.write(
            "sample",
            marker=id(marker),
            turns=marker.turns,
            at=now,
            seconds=seconds,
            cpu_seconds=cpu - self._own_cpu_s,
            ledger=ledger,
            handles=handles,
            pools=in_pools,
        )
        pooled = sum(level.get("live") or level.get("reserved") or 0 for level in in_pools)
        is_doubling = not marker.turns & (marker.turns - 1)
        is_growing = is_doubling and progress.is_growing([*ledger, *handles, pooled])
        self._tend_window(marker, frame, progress if is_growing else None, seconds)

    def _collect_garbage(self) -> None:
        """Garbage is no leak, unless the program has turned its collector off."""
        started = time.monotonic()
        if started >= self._next_collection and collector.is_collecting():
            gc.collect()
            self._next_collection = started + (time.monotonic() - started) / _COLLECTING_SHARE

    def _tend_window(
        self, marker: Marker, frame: FrameType, growing: Optional[_Progress], seconds: float
    ) -> None:
        window, heap = self._window, self._ledger()[_HEAP]
        is_open = bool(window and window.due)
        if window and is_open and window.marker is marker and marker.turns >= window.due:
            window.advance(frame)
        elif growing and self._is_worth_a_window(marker, growing, seconds):
            if window and is_open:  # Its loop has ended, or another thread's loop takes over.
                window.close(frame)
            growing.next_window = marker.turns * _WINDOW_SPACING
            turn_s = (seconds - growing.started) / (marker.turns - 2)
            self._window = Window(marker, turn_s, self._markers, self._hooks, self._probe, self._log)
            self._window.open(frame)
            heap_per_turn = (growing.doublings[-1][_HEAP] - growing.doublings[-2][_HEAP]) / (marker.turns / 2)
            self._heap_after_settling = heap + int(heap_per_turn * (self._window.due - marker.turns))
        else:
            return
        self._own_heap += self._ledger()[_HEAP] - heap

    def _is_worth_a_window(self, marker: Marker, progress: _Progress, seconds: float) -> bool:
        is_early = marker.reads_a_clock and seconds - progress.started < _TIMED_LOOP_S
        if is_early or marker.turns < progress.next_window:
            return False
        if progress.next_window > _FIRST_WINDOW_TURN:
            return self._own_s < _OWN_ALLOWANCE_S + _OWN_SHARE * (time.monotonic() - self._started)
        grown = max(last - first for first, last in zip(progress.doublings[0], progress.doublings[-1]))
        return seconds - progress.started > _WORTH_A_WINDOW_S or grown > _WORTH_A_WINDOW_BYTES
