"""A few turns of a growing loop, in which the agent learns who allocates and what holds the result."""

import time
from types import FrameType
from typing import Any, Callable, Dict, Optional, Tuple

from .. import holders, pools
from .hooks import Hooks
from .log import Log
from .markers import Marker, Markers

_SETTLING_TURNS = 2
"""After these, the loop's working set has been allocated anew, and so does not look like growth."""
_MIN_TURNS = 4
"""A site must have several turns to stand out from one that happened to grow."""
_SHARE_OF_LOOP = 1 / 4
"""A window lasts at most this share of the turns before it, so that the loop seldom ends inside it."""
_SECONDS = 0.1
"""At its usual pace the loop runs this long in a window. Taking stacks makes it several times slower."""
_OVERDUE_S, _OVERDUE_FACTOR = 2, 20
"""A turn that takes this much longer than the turns before it means that the loop has ended.

The seconds allow for the cost of tracing. Another loop may take the window over without them.
"""

_lines: Dict[Tuple[str, int], int] = {}
"""The probe knows each of the user's lines by one number, counted from 1, in all windows."""


class Window:
    def __init__(
        self,
        marker: Marker,
        turn_s: float,
        markers: Markers,
        hooks: Hooks,
        probe: Any,
        log: Log,
        on_overdue: Callable[[FrameType], None],
    ) -> None:
        """`on_overdue` is called when the loop seems to have ended inside the window, and must close it."""
        self.marker, self._on_overdue = marker, on_overdue
        self._markers, self._hooks, self._probe, self._log = markers, hooks, probe, log
        self._turn_s, self._opened_at = turn_s, marker.turns
        self._length = max(_MIN_TURNS, int(min(marker.turns * _SHARE_OF_LOOP, _SECONDS / turn_s)))
        self._last_turn = marker.turns, time.monotonic()
        self._search: Optional[holders.Search] = None
        self.is_settling = True
        self.due = marker.turns + _SETTLING_TURNS
        """The turn at which `advance` must be called. It is 0 once the window is closed."""

    def open(self, frame: FrameType) -> None:
        self._search = holders.Search(self._markers.is_own_file) if holders.is_wanted() else None
        pools.start_tracing(self._markers.is_own_file)
        self._hooks.follow(frame, self._on_event)
        self._probe.leakmatrix_trace(1)
        self._last_turn = self.marker.turns, time.monotonic()

    def drop_dead_suspects(self) -> None:
        if self._search:
            self._search.drop_dead_suspects()

    def advance(self, frame: FrameType) -> None:
        """Has the supervisor note the sites' amounts: once when the loop has settled, and once at the end."""
        turns, is_first, self.is_settling = self.marker.turns, self.is_settling, False
        self._log.write_and_wait("snapshot", turns=turns, is_first=is_first)
        if is_first:
            pools.read()
            self.due, self._last_turn = turns + self._length, (turns, time.monotonic())
            return
        search = self._search
        pool_lines = self.close(frame)
        found = search.finish(turns - self._opened_at, _SETTLING_TURNS) if search else []
        lines = [[self._markers.path(file), line] for file, line in _lines]
        for line in pool_lines:
            line["file"] = self._markers.path(line["file"])
        self._log.write("window", marker=id(self.marker), lines=lines, pool_lines=pool_lines, holders=found)

    def close(self, frame: FrameType) -> Any:
        self.due, self.is_settling, self._search = 0, False, None
        self._probe.leakmatrix_trace(0)
        self._probe.leakmatrix_line(0)
        self._hooks.follow(frame, None)
        return pools.stop_tracing()

    def is_overdue(self, slack_s: float = _OVERDUE_S) -> bool:
        turns, since = self._last_turn
        if self.marker.turns != turns:
            self._last_turn = self.marker.turns, time.monotonic()
            return False
        return time.monotonic() - since > slack_s + _OVERDUE_FACTOR * self._turn_s

    def _on_event(self, frame: FrameType, event: str) -> None:
        if self._search and self.is_settling:
            started = time.monotonic()
            self._search.watch(frame, event)
            self._last_turn = self._last_turn[0], self._last_turn[1] + time.monotonic() - started
        if event == "call":
            return
        if self.is_overdue():
            self._on_overdue(frame)
            return
        self.name_line(frame.f_back if event == "return" else frame)

    def name_line(self, own: Optional[FrameType]) -> None:
        """Tells the probe which of the user's lines is running."""
        while own and not self._markers.is_own(own):
            own = own.f_back
        place = (own.f_code.co_filename, own.f_lineno or 0) if own else None
        self._probe.leakmatrix_line(_lines.setdefault(place, len(_lines) + 1) if place else 0)
