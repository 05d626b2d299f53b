"""Searches a loop whose turns the probe itself can run."""

import gc
import json
import os
import sys
import time
from typing import Any, Callable, Dict, List

from .. import collector
from ..closures import keeping_closures
from . import Search
from .contents import Finding
from .frameworks import PACKAGES
from .layouts import Layouts
from .roots import IsOwnFile

_MAX_SECONDS = 1.5
"""The search only names a leak that has been measured already, so it may not add much to the run."""
_MIN_SECONDS = 0.3
"""Further turns cost little in this time, even if enough have run."""
_WATCHED_TURNS = 4
"""A few turns show which call takes a reference, and each is slow while it is watched."""
_UNCOLLECTED_TURNS = 2
"""The last turns run without the collector, so that the second census meets the cycles that they leave."""


def _watch_calls(search: Search, turn: Callable[[], Any], is_own_file: IsOwnFile) -> None:
    @keeping_closures
    def on_event(frame: Any, event: str, _: Any) -> Any:
        return on_event if search.watch(frame, event) and is_own_file(frame.f_code.co_filename) else None

    previous = sys.gettrace()
    sys.settrace(on_event)
    try:
        turn()
    finally:
        sys.settrace(previous)


def search_loop(
    turn: Callable[[], Any],
    max_turns: int,
    is_own_file: IsOwnFile,
    named: Dict[str, Any],
    enough_turns: int = sys.maxsize,
) -> List[Finding]:
    """Runs up to `max_turns` between two censuses, and returns what they kept. A slow loop stops sooner."""
    search = Search(is_own_file, named)
    done, watched = 0, 0
    started = time.monotonic()
    while done < max_turns - _UNCOLLECTED_TURNS:
        if done >= 2 and time.monotonic() - started > (_MAX_SECONDS if done < enough_turns else _MIN_SECONDS):
            break
        if done < _WATCHED_TURNS and search.is_watching:
            _watch_calls(search, turn, is_own_file)
            watched += 1
        else:
            turn()
        done += 1
    with collector.postponed():
        for _ in range(_UNCOLLECTED_TURNS):
            turn()
        return search.finish(done + _UNCOLLECTED_TURNS, watched)


def save(findings: List[Finding]) -> None:
    """Writes the findings where cell/holders.py reads them."""
    with open(os.environ["LEAKMATRIX_LINES"] + ".holders", "w") as file:
        json.dump(findings, file)


def leaves_gpu_garbage(turn: Callable[[], Any]) -> bool:
    """Runs one turn, and returns whether it left GPU memory in a dead cycle. No census is needed for that."""
    if not any(name in sys.modules for name in PACKAGES):
        return False
    with collector.postponed():
        turn()
        dead = collector.garbage()
    layouts = Layouts()
    nearby = dead + [held for held in gc.get_referents(*dead) if not gc.is_tracked(held)]
    return any(layouts.weigh(value).device for value in nearby)
