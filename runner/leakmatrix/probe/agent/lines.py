"""Tells the native probe which of the user's lines is running, so that each site can name it."""

import itertools
import json
import linecache
import os
import sys
import threading
from typing import Any, Dict, Tuple

from .closures import keeping_closures


def name_lines(probe: Any, folder: str) -> None:
    """From now on, tells the probe which line of the case's own files each thread is on."""
    numbers: Dict[Tuple[str, int], int] = {}
    listing = os.open(os.environ["LEAKMATRIX_LINES"], os.O_WRONLY | os.O_APPEND)
    new_line = threading.Lock()

    def is_own(frame: Any) -> bool:
        return bool(frame and frame.f_code.co_filename.startswith(folder + os.sep))

    @keeping_closures
    def on_event(frame: Any, event: str, _: Any) -> Any:
        if event == "return":
            frame = frame.f_back
            while frame and not is_own(frame):
                frame = frame.f_back
            if not frame:  # A framework called the user's code, and what it does next is not that line's.
                probe.leakmatrix_line(0)
        if not is_own(frame):
            return None
        place = frame.f_code.co_filename, frame.f_lineno
        if place not in numbers:
            text = f"{os.path.relpath(place[0], folder)}:{place[1]}: {linecache.getline(*place).strip()}"
            with new_line:
                os.write(listing, json.dumps(text).encode() + b"\n")
                numbers[place] = next(counter)
        probe.leakmatrix_line(numbers[place])
        return on_event

    counter = itertools.count(1)
    threading.settrace(on_event)
    getattr(threading, "settrace_all_threads", sys.settrace)(on_event)
