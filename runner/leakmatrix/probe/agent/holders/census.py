"""Walks the heap breadth first, which gives each object one parent on a shortest path from a root."""

import itertools
import time
from array import array
from typing import Any, Callable, Dict, Iterator, List, Set, Tuple

from . import unreached
from .frameworks import Weight
from .layouts import Layouts
from .roots import Root, Roots

MAX_OBJECTS = 4_000_000
"""A walk takes about 110 B an object while it lasts, so this bounds it at under 500 MB."""
MAX_CPU_SECONDS = 15
"""That many objects take well under this, unless their classes are unusually slow to read."""
_CHECK_EVERY = 4096

NATIVE, GARBAGE, PROBE = "<native>", "<garbage>", "<probe>"


class TooLargeError(Exception):
    """The heap cannot be walked within the bounds."""


class Tree:
    """What a walk found, as numbers only: it keeps no object alive. A node is an index into the arrays."""

    def __init__(self) -> None:
        self.roots: Dict[str, int] = {}
        self.ids, self.classes, self.sizes = array("Q"), array("Q"), array("q")
        self.first_child, self.end_child = array("I"), array("I")
        self.weights: Dict[int, Weight] = {}
        """The arrays of frameworks, by node."""

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.end_child[node])

    def below(self, node: int) -> Iterator[int]:
        """Yields the node and all its descendants, the nearest first."""
        waiting = [range(node, node + 1)]
        for nodes in waiting:
            for member in nodes:
                yield member
                if self.end_child[member] > self.first_child[member]:
                    waiting.append(self.children(member))

    def alive(self, class_id: int) -> Tuple[int, int]:
        """Returns the number and the bytes of a class's instances that are not garbage."""
        matches = map(class_id.__eq__, self.classes[: self.roots[GARBAGE]])
        sizes = list(itertools.compress(self.sizes, matches))
        return len(sizes), sum(sizes)

    def totals(self) -> "array[int]":
        """Returns the bytes of each node together with its descendants."""
        totals, first, end = array("q", self.sizes), self.first_child, self.end_child
        for node in range(len(totals) - 1, -1, -1):
            if end[node] > first[node]:
                totals[node] += sum(totals[first[node] : end[node]])
        return totals


class Census:
    """A tree together with its objects, which stay alive until its `with` block ends."""

    def __init__(self, find_roots: Callable[[], Roots], suspects: List[Any]) -> None:
        """`suspects` are objects that native code may hold. The census takes them out of that list."""
        self._seen = set(map(id, range(-5, 257)))  # The interpreter shares these, so they belong to nobody.
        tracked = unreached.tracked_objects()  # It comes first, so that it lists nothing of this census.
        roots = find_roots()
        self.tree = Tree()
        self.objects: List[Any] = []
        self.layouts = Layouts()
        self._deadline = time.process_time() + MAX_CPU_SECONDS
        groups = roots.own, roots.libraries, [(PROBE, value) for _, value in roots.probe]
        self._seen.update(id(value) for group in groups for _, value in group)
        self._seen.update(map(id, (*roots.modules, self, self._seen, find_roots, suspects)))
        self._rooted: Set[int] = set()
        for group in groups:
            self._walk(group)
        tracked.extend(suspects)
        suspects.clear()
        pool = unreached.unknown(tracked, self._seen)
        tracked.clear()
        if len(pool) + len(self.objects) > MAX_OBJECTS:
            raise TooLargeError
        self.native, self.garbage = unreached.split(pool, self._seen, self.layouts)
        self._walk([(NATIVE, self.native)])
        self._walk([(GARBAGE, self.garbage)])
        self._seen.clear()
        self.tree.ids.extend(map(id, self.objects))
        self.tree.classes.extend(map(id, map(type, self.objects)))

    def __enter__(self) -> "Census":
        return self

    def __exit__(self, *_: Any) -> None:
        """Lets go of the objects, among which may be some that refer back to the census."""
        for held in (self.objects, self.native, self.garbage):
            held.clear()

    def _walk(self, roots: List[Root]) -> None:
        objects, seen, tree, layouts = self.objects, self._seen, self.tree, self.layouts
        node = len(objects)
        for name, value in roots:
            if id(value) not in self._rooted:
                self._rooted.add(id(value))
                while name in tree.roots and name != PROBE:  # Several threads may run one function.
                    name += " "
                tree.roots[name] = len(objects)
                objects.append(value)
        add_size, add_first, add_end = tree.sizes.append, tree.first_child.append, tree.end_child.append
        count = len(objects)
        while node < count:
            value = objects[node]
            _, size, referents, scale = layouts.get(id(type(value))) or layouts.of(value)
            if scale:
                weight = tree.weights[node] = layouts.weigh(value)
                add_size(weight.host + weight.device)
            else:
                try:
                    add_size(size(value))
                except (TypeError, ValueError):  # A stream has no size before it opens or after it closes.
                    add_size(0)
            add_first(count)
            if referents:
                for held in referents(value):
                    key = id(held)
                    if key not in seen:
                        seen.add(key)
                        objects.append(held)
                        count += 1
                        if count > MAX_OBJECTS:
                            raise TooLargeError
            add_end(count)
            node += 1
            if not node % _CHECK_EVERY and time.process_time() > self._deadline:
                raise TooLargeError
