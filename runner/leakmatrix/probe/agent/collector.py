"""Knows how the program has set up Python's cycle collector, so that the probe collects no more than it."""

import contextlib
import gc
import sys
from typing import Any, Iterator, List

_NEVER_REACHED = 1_000_000
"""Programs tune thresholds up to about 100,000. One this high is a way to turn a generation off."""

clear_type_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
"""That cache keeps up to 4,096 attribute names alive, which looks like a leak in a slow loop."""


def is_collecting() -> bool:
    """Returns whether the program's own collector will free a dead cycle of any age."""
    thresholds = gc.get_threshold()
    return gc.isenabled() and thresholds[0] > 0 and max(thresholds) < _NEVER_REACHED


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Lets garbage wait, without the program seeing its collector turned off."""
    thresholds = gc.get_threshold()
    late = (_NEVER_REACHED - 1, *thresholds[1:]) if is_collecting() else thresholds
    gc.set_threshold(*late)
    try:
        yield
    finally:
        if gc.get_threshold() == late:
            gc.set_threshold(*thresholds)


def garbage() -> List[Any]:
    """Runs a full collection that frees no dead cycle, and returns what it would have freed."""
    flags, start = gc.get_debug(), len(gc.garbage)
    gc.set_debug(flags | gc.DEBUG_SAVEALL)
    gc.collect()
    gc.set_debug(flags)
    dead = gc.garbage[start:]
    del gc.garbage[start:]
    return dead


def full_collections() -> int:
    return int(gc.get_stats()[-1]["collections"])


def frozen_count() -> int:
    return gc.get_freeze_count() if hasattr(gc, "freeze") else 0


@contextlib.contextmanager
def paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
