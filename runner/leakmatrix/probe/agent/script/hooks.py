"""Counts the turns of markers, through sys.monitoring from Python 3.12 and through sys.settrace before."""

import sys
import threading
from types import CodeType, FrameType
from typing import Any, Callable, Dict, List, Optional, Set

from ..closures import keeping_closures
from .markers import Marker, Markers

_TOOL_ID = 4
"""Python gives 0, 1, 2 and 5 to debuggers, coverage, profilers and optimisers."""

OnEvent = Callable[[FrameType, str], None]


class Hooks:
    def __init__(
        self, markers: Markers, on_due: Callable[[Marker, FrameType], None], on_import: Callable[[], None]
    ) -> None:
        self._markers, self._on_due, self._on_import = markers, on_due, on_import
        self._follower: Optional[OnEvent] = None

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """Must be called before Python shuts down, which takes away what the hooks use."""
        raise NotImplementedError

    def follow(self, frame: FrameType, follower: Optional[OnEvent]) -> None:
        """From now on, passes every call, and every line and return of the user's code, to the follower."""
        raise NotImplementedError

    def _own_frames(self, frame: Optional[FrameType]) -> List[FrameType]:
        frames = []
        while frame:
            frames += [frame] if self._markers.is_own(frame) else []
            frame = frame.f_back
        return frames


class TraceHooks(Hooks):
    """Slows pure Python code severalfold, since Python then calls out for every call."""

    def start(self) -> None:
        self._foreign_files: Set[str] = set()
        self._entry_points: Dict[Marker, int] = {}
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def stop(self) -> None:
        if sys.gettrace() == self._on_call:
            sys.settrace(None)

    def follow(self, frame: FrameType, follower: Optional[OnEvent]) -> None:
        self._follower = follower
        for own in self._own_frames(frame) if follower else ():
            own.f_trace = own.f_trace or self._line_tracer({})

    @keeping_closures
    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        if self._follower:
            self._follower(frame, event)
        file = frame.f_code.co_filename
        if file in self._foreign_files:
            return None
        if not self._markers.is_own(frame):
            if not file.startswith("<") or file.startswith("<frozen "):  # Other such names may be endless.
                self._foreign_files.add(file)
                self._on_import()
            return None
        call, loops = self._markers.of(frame.f_code)
        # A generator or a coroutine is called again each time it resumes, but not at its entry point.
        if call and self._entry_points.setdefault(call, frame.f_lasti) == frame.f_lasti:
            call.turns += 1
            if call.turns >= call.due:
                self._on_due(call, frame)
        is_counted = any(not marker.is_retired for marker in loops.values())
        return self._line_tracer(loops) if is_counted or self._follower else None

    def _line_tracer(self, loops: Dict[int, Marker]) -> Any:
        return _LineTracer(self, loops).on_event


class _LineTracer:
    def __init__(self, hooks: TraceHooks, loops: Dict[int, Marker]) -> None:
        self._hooks, self._loops = hooks, loops

    @keeping_closures
    def on_event(self, frame: FrameType, event: str, _: Any) -> Any:
        marker = self._loops.get(frame.f_lineno)
        if marker and event == "line":
            marker.turns += 1
            if marker.turns >= marker.due:
                self._hooks._on_due(marker, frame)
        if self._hooks._follower:
            self._hooks._follower(frame, event)
        return frame.f_trace


class MonitoringHooks(Hooks):
    """Costs nothing outside the markers, since each other place turns itself off when it first runs."""

    def start(self) -> None:
        self._monitoring = monitoring = vars(sys)["monitoring"]
        self._first_jumps: Dict[Marker, int] = {}
        events = monitoring.events
        monitoring.use_tool_id(_TOOL_ID, "leakmatrix")
        monitoring.register_callback(_TOOL_ID, events.PY_START, self._on_start)
        monitoring.register_callback(_TOOL_ID, events.LINE, self._on_line)
        monitoring.register_callback(_TOOL_ID, events.JUMP, self._on_jump)
        monitoring.set_events(_TOOL_ID, events.PY_START)

    def stop(self) -> None:
        self._monitoring.set_events(_TOOL_ID, 0)

    def follow(self, frame: FrameType, follower: Optional[OnEvent]) -> None:
        """This is brief, so sys.settrace will do. A debugger's or coverage's own function is left alone."""
        self._follower = follower
        if sys.gettrace() in (None, self._pass_on):
            for own in self._own_frames(frame):
                own.f_trace = self._pass_on if follower else None
            sys.settrace(self._pass_on if follower else None)

    def _pass_on(self, frame: FrameType, event: str, _: Any) -> Any:
        if not self._follower:
            sys.settrace(None)
            return None
        self._follower(frame, event)
        return self._pass_on if self._markers.is_own(frame) else None

    def _count(self, marker: Optional[Marker]) -> Any:
        if not marker or marker.is_retired:
            return self._monitoring.DISABLE
        marker.turns += 1
        if marker.turns >= marker.due:
            self._on_due(marker, sys._getframe(2))
        return None

    def _on_start(self, code: CodeType, _: int) -> Any:
        if not self._markers.is_own(sys._getframe(1)):
            if code.co_name == "<module>" and code.co_filename[0] != "<":
                self._on_import()
            return self._monitoring.DISABLE
        call, loops = self._markers.of(code)
        if loops and not self._monitoring.get_local_events(_TOOL_ID, code):
            events = self._monitoring.events
            self._monitoring.set_local_events(_TOOL_ID, code, events.LINE | events.JUMP)
        return self._count(call)

    def _on_line(self, code: CodeType, line: int) -> Any:
        return self._count(self._markers.of(code).loops.get(line))

    def _on_jump(self, code: CodeType, source: int, target: int) -> Any:
        """A loop on one line has no line events. Its turn is the backward jump that goes furthest back."""
        marker = self._markers.of(code).loops.get(sys._getframe(1).f_lineno)
        if not marker or marker.line != marker.last_line or target > source:
            return self._monitoring.DISABLE
        self._first_jumps[marker] = min(target, self._first_jumps.get(marker, target))
        return self._count(marker if self._first_jumps[marker] == target else None)
