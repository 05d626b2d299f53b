"""Compares two censuses from the roots down, to find the deepest places that account for growth.

Growth is always net. A full queue that turns over has only new items, but has not grown.
"""

import collections
import functools
import queue
from array import array
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple

from .census import GARBAGE, NATIVE, PROBE, Census, Tree
from .objects import is_a

LRU_CACHE: Any = type(functools.lru_cache()(len))
QUEUES = (queue.Queue, getattr(queue, "SimpleQueue", queue.Queue))
CONTAINERS = (list, tuple, dict, set, frozenset, collections.deque)

_MAX_BRANCHES = 8
"""Where more children than this grow, they are taken to be alike, and the largest stands for the rest."""
_MAX_DEPTH = 100
"""A path this long runs along a chain, which is named by its first link."""
_MAX_PLACES = 24
"""Naming a place costs a pass over it, and a leak is never explained by the 25th largest."""

Pair = Tuple[int, int]
"""One place's node in the first census and in the second."""


class Step(NamedTuple):
    """A node of the second census, with the way to it."""

    node: int
    parent: Any
    """The step before it, or None at a root."""
    stands_for_many: bool = False
    depth: int = 0


class Place(NamedTuple):
    root: str
    step: Step
    before: Optional[int]
    """Its node in the first census."""
    grown: float
    times: float = 1
    """How many places like it it stands for."""

    @property
    def total(self) -> float:
        return self.grown * self.times

    def path(self) -> List[Step]:
        steps = [self.step]
        while steps[-1].parent:
            steps.append(steps[-1].parent)
        return steps[::-1]


class Gain:
    """What the instances of one class in one place gained."""

    def __init__(self) -> None:
        self.count = self.host = self.device = self.nodes = 0
        self.newest = -1
        """The last node of that class."""


def gains(before: Tree, after: Tree, *places: Place) -> Dict[int, Gain]:
    """Returns the gains below the places by the id of their class, the nearest class first."""
    found: Dict[int, Gain] = collections.defaultdict(Gain)
    tops = [(after, place.step.node, 1) for place in places]
    tops += [(before, place.before, -1) for place in places if place.before is not None]
    for tree, top, sign in tops:
        classes, sizes, nodes = array("Q"), array("q"), array("I")
        for start, end in tree.levels(top):
            classes += tree.classes[start:end]
            sizes += tree.sizes[start:end]
            nodes.extend(range(start, end))
        counts, totals = collections.Counter(iter(classes)), dict.fromkeys(classes, 0)
        for key, size in zip(classes, sizes):
            totals[key] += size
        for key, newest in dict(zip(classes, nodes)).items():
            found[key].count += sign * counts[key]
            found[key].host += sign * totals[key]
            found[key].newest = newest if sign > 0 else found[key].newest
        for node in filter(tree.weights.__contains__, nodes) if tree.weights else ():
            gain, weight = found[tree.classes[node]], tree.weights[node]
            gain.host -= sign * weight.device
            gain.device += sign * weight.device
            gain.nodes += sign * weight.nodes
    return {key: gain for key, gain in found.items() if gain.newest >= 0}


class Comparison:
    def __init__(self, before: Tree, census: Census) -> None:
        self._before, self._after, self._objects = before, census.tree, census.objects
        self._was, self._now = before.totals(), census.tree.totals()

    def places(self) -> List[Place]:
        """Returns the places that grew, the largest first."""
        found: List[Place] = []
        for name, node in self._after.roots.items():
            old = self._before.roots.get(name)
            if old is not None and name not in (PROBE, GARBAGE):
                found.extend(self._descend(Place(name, Step(node, None), old, self._grown((old, node)))))
        return sorted(found, key=lambda place: -place.total)[:_MAX_PLACES]

    def _grown(self, pair: Pair) -> int:
        return self._now[pair[1]] - self._was[pair[0]]

    def _pairs(self, old: int, new: int, *, by_class: bool) -> List[Pair]:
        """Pairs the children that grew as the same object, and then those that have replaced one another."""
        before, after = self._before, self._after
        was, now = before.children(old), after.children(new)
        left = dict(zip(before.ids[was.start : was.stop], was))
        pairs, arrivals = [], []
        for child, key in zip(now, after.ids[now.start : now.stop]):
            match = left.get(key)
            if match is None or before.classes[match] != after.classes[child]:
                arrivals.append(child)
                continue
            del left[key]
            if self._now[child] > self._was[match]:
                pairs.append((match, child))
        if not (by_class and left):
            return pairs
        gone = collections.defaultdict(list)
        for child in sorted(left.values(), key=self._was.__getitem__):
            gone[before.classes[child]].append(child)
        for child in sorted(arrivals, key=self._now.__getitem__, reverse=True):
            if gone[after.classes[child]]:
                pairs.append((gone[after.classes[child]].pop(), child))
        return pairs

    def _descend(self, top: Place) -> Iterator[Place]:
        waiting = [top] if top.grown else []
        while waiting:
            place = waiting.pop()
            branches = self._branches(place)
            waiting.extend(branches)
            if place.total > 2 * sum(branch.total for branch in branches):
                yield place

    def _branches(self, place: Place) -> List[Place]:
        """Returns the children in which the place's growth lies, or none if it lies in the place itself."""
        old, new, value = place.before, place.step.node, self._objects[place.step.node]
        if old is None or place.step.depth > _MAX_DEPTH or is_a(value, (LRU_CACHE, *QUEUES)):
            return []
        added = len(self._after.children(new)) - len(self._before.children(old))
        is_root = place.step.parent is None
        pairs = self._pairs(old, new, by_class=place.root != NATIVE if is_root else added < _MAX_BRANCHES)
        growing = sorted((pair for pair in pairs if self._grown(pair) > 0), key=self._grown, reverse=True)
        total = sum(map(self._grown, growing))
        if total < place.grown / 2 and not (is_root and place.root == NATIVE):
            return []
        is_spread = len(growing) > _MAX_BRANCHES and not is_root and is_a(value, CONTAINERS)
        if is_spread and total > 2 * place.grown:  # Items of varying size have only been exchanged.
            return []

        def branch(pair: Pair, times: float = 1) -> Place:
            step = Step(pair[1], place.step, times > 1, place.step.depth + 1)
            return Place(place.root, step, pair[0], self._grown(pair), place.times * times)

        if not is_spread:
            return [branch(pair) for pair in growing]
        large = [pair for pair in growing[:_MAX_BRANCHES] if self._grown(pair) > total / 4]
        rest = growing[len(large) :]
        return [*map(branch, large), branch(rest[0], sum(map(self._grown, rest)) / self._grown(rest[0]))]
