"""Finds which Python objects a loop keeps, and what holds them. It runs inside the case's process.

    search = Search(is_own_file)     # between two turns
    ...                              # the loop goes on, and may pass trace events to search.watch
    findings = search.finish(turns)  # at the same point of a later turn

docs/holders.md describes the method, and model/holders.py the findings.
"""

import gc
import os
from typing import Any, Dict, List, Optional

from .. import collector
from .calls import CallWatch
from .census import Census, TooLargeError, Tree
from .contents import Finding
from .findings import Findings
from .roots import IsOwnFile, Roots, find_roots


def is_wanted() -> bool:
    return os.environ.get("LEAKMATRIX_HOLDERS") != "off"


def _unsearched(error: Exception) -> Finding:
    is_large = isinstance(error, (TooLargeError, MemoryError))
    why = "the heap is too large" if is_large else f"the search met a {type(error).__name__}"
    return {"kind": "unsearched", "why": why}


class Search:
    """Compares the heap before and after some turns of a loop. It never raises into the program."""

    def __init__(self, is_own_file: IsOwnFile, named: Optional[Dict[str, Any]] = None) -> None:
        """Takes the first census. `named` gives names to objects that only the caller holds."""
        self._is_own_file, self._named = is_own_file, named or {}
        self._calls = CallWatch(is_own_file)
        self._frozen = collector.frozen_count()
        self._before = Tree()
        self._failure: Optional[Finding] = None
        with collector.paused():
            try:
                with Census(self._roots, []) as census:
                    self._before = census.tree
            except Exception as error:
                self._failure = _unsearched(error)

    def _roots(self) -> Roots:
        return find_roots(self._is_own_file, self._named, self)

    @property
    def is_watching(self) -> bool:
        return not self._failure and self._calls.is_open

    def watch(self, frame: Any, event: str) -> bool:
        """Takes the events of `sys.settrace` for a few turns, to learn where native code takes references.

        Returns whether it wants more. It needs "line" and "return" of the user's frames, and any "call".
        """
        try:
            if self.is_watching:
                self._calls.on_event(frame, event)
        except Exception as error:
            self._failure = _unsearched(error)
        return self.is_watching

    def drop_dead_suspects(self) -> None:
        """Comes before a reading of memory, in which the search must keep nothing of the program's alive."""
        self._calls.drop_dead_suspects()

    def finish(self, turns: int, watched_turns: Optional[int] = None) -> List[Finding]:
        """Returns what grew. Without `watched_turns`, each watched line is taken to run once a turn."""
        # Garbage that the loop freezes is never collected, and is not listed while it is frozen.
        freezes = collector.frozen_count() - self._frozen >= max(turns, 1)
        is_collected = collector.is_collecting() and not freezes
        with collector.paused():
            try:
                if freezes:
                    gc.unfreeze()
                found = (
                    [self._failure] if self._failure else self._compare(turns, watched_turns, is_collected)
                )
                return [finding for finding in found if not (freezes and finding["kind"] == "native")]
            except Exception as error:
                return [_unsearched(error)]
            finally:
                self._calls.release()
                self._calls, self._before, self._named = CallWatch(self._is_own_file), Tree(), {}
                if freezes:
                    gc.freeze()

    def _compare(self, turns: int, watched_turns: Optional[int], is_collected: bool) -> List[Finding]:
        with Census(self._roots, self._calls.release()) as census:
            findings = Findings(self._before, census, max(turns, 1), self._is_own_file)
            held, taken = findings.held(), findings.taken(self._calls, watched_turns)
            cycles = findings.cycles(is_collected)
        named = {finding["object"] for finding in taken}  # The censuses see these too, but not the call.
        held = [found for found in held if found["kind"] != "native" or found["object"] not in named]
        return held + taken + cycles
