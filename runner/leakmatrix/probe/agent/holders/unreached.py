"""Sorts the objects that no root reaches into those that native code holds and dead cycles."""

import gc
import sys
from collections import defaultdict
from typing import Any, Dict, List, Set, Tuple

from .layouts import Layouts


def tracked_objects() -> List[Any]:
    """Tuples are left out, because a thread that is still building one fails if it is shared."""
    return [value for value in gc.get_objects() if type(value) is not tuple]


def running_frames() -> List[int]:
    """Returns the ids of the callers' frames. Before 3.11 they would lead a census into its own variables."""
    found = []
    frame: Any = sys._getframe(1)
    while frame:
        found.append(id(frame))
        frame = frame.f_back
    return found


def unknown(values: List[Any], known: Set[int]) -> List[Any]:
    """Returns each value once, unless its id is known."""
    return list({id(value): value for value in values if id(value) not in known}.values())


def outside_references(values: List[Any], inside: Dict[int, int]) -> List[int]:
    """Returns how many references each value has besides the list's own and those counted in `inside`."""
    values.append(object())  # Its count shows what the list and the counting add.
    counts = list(map(sys.getrefcount, values))
    values.pop()
    overhead = counts.pop()
    return [counts[index] - overhead - inside.get(key, 0) for index, key in enumerate(map(id, values))]


def _close(pool: List[Any], known: Set[int], layouts: Layouts) -> Dict[int, int]:
    """Adds what the pool refers to, and returns how often the pool refers to each of its members."""
    members = set(map(id, pool))
    inside: Dict[int, int] = defaultdict(int)
    for value in pool:
        for held in layouts.referents(value):
            key = id(held)
            if key not in known:
                inside[key] += 1
                if key not in members:
                    members.add(key)
                    pool.append(held)
    return inside


def split(pool: List[Any], known: Set[int], layouts: Layouts) -> Tuple[List[Any], List[Any]]:
    """Returns the objects that something outside Python refers to, and those that are garbage.

    This is the collector's own reasoning, without the collection. The caller must hold the objects through
    `pool` alone, and each only once.
    """
    outside = outside_references(pool, _close(pool, known, layouts))
    held = [value for index, value in enumerate(pool) if outside[index] > 0]
    alive, reached = set(map(id, held)), list(held)
    for value in reached:
        for referent in layouts.referents(value):
            if id(referent) not in alive and id(referent) not in known:
                alive.add(id(referent))
                reached.append(referent)
    return held, [value for value in pool if id(value) not in alive]
