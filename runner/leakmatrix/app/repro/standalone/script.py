"""Runs in each Python process of a program. It counts the turns of one loop, and asks run.py for samples."""

import atexit
import importlib
import sys
import threading
from types import FrameType
from typing import Any

SAMPLES_PER_DOUBLING = 10
"""The second half of a loop of any length then has about this many samples."""

ask_for_sample = importlib.import_module("leakmatrix_sample").ask_for_sample
markers = importlib.import_module("leakmatrix_markers")
closures = importlib.import_module("leakmatrix_closures")


class TurnCounter:
    """Counts the turns of the loop, or the calls of the function, that starts at FILE:LINE."""

    def __init__(self, folder: str, place: str, last_turn: int) -> None:
        file, _, line = place.rpartition(":")
        self._name, self._end, self._line = file.rpartition("/")[2], "/" + file.lstrip("./"), int(line)
        self._markers = markers.Markers(folder)
        self._turns, self._due, self._last_turn = 0, 1, last_turn
        self._turn_line = 0

    @closures.keeping_closures  # type: ignore[untyped-decorator]
    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        file = frame.f_code.co_filename
        if not file.endswith(self._name) or not ("/" + self._markers.path(file)).endswith(self._end):
            return None
        call, loops = self._markers.of(frame.f_code)
        for line, loop in loops.items():
            if loop.line == self._line:
                self._turn_line = line
                return self._on_line
        # A coroutine is called again each time that it resumes, but then it is past its first line.
        if call and call.line == self._line and frame.f_lineno == self._line:
            self._count()
        return None

    @closures.keeping_closures  # type: ignore[untyped-decorator]
    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line" and frame.f_lineno == self._turn_line:
            self._count()
        return self._on_line

    def _count(self) -> None:
        self._turns += 1
        if self._turns >= self._due or self._turns == self._last_turn:
            self._due = self._turns + 1 + self._turns // SAMPLES_PER_DOUBLING
            ask_for_sample(turns=self._turns)


def start(folder: str, place: str, last_turn: int) -> None:
    """With no place, it takes one sample, before Python frees what the program holds at its end."""
    if not place:
        atexit.register(ask_for_sample, exit=1)
        return
    counter = TurnCounter(folder, place, last_turn)
    threading.settrace(counter.on_call)
    sys.settrace(counter.on_call)
