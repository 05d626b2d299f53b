"""Walks the heap breadth first, which gives each object one parent on a shortest path from a root."""

import itertools
import operator
import time
from array import array
from typing import Any, Callable, Dict, Iterator, List, Optional, Set, Tuple

from . import unreached
from .frameworks import Weight
from .layouts import Layouts
from .roots import Root, Roots

MAX_OBJECTS = 4_000_000
"""A walk takes about 110 B an object while it lasts, so this bounds it at under 500 MB."""
MAX_CPU_SECONDS = 15
"""That many objects take well under this, unless their classes are unusually slow to read."""
_BATCH = 2048
"""A batch this large makes the work for each batch negligible, and still fits the processor's cache."""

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

    def levels(self, node: int) -> Iterator[Tuple[int, int]]:
        """Yields the node and then each generation of its descendants, which lie side by side."""
        start, end = node, node + 1
        while end > start:
            yield start, end
            start, end = self.first_child[start], self.end_child[end - 1]

    def alive(self, class_id: int) -> Tuple[int, int]:
        """Returns the number and the bytes of a class's instances that are not garbage."""
        matches = map(class_id.__eq__, self.classes[: self.roots[GARBAGE]])
        sizes = list(itertools.compress(self.sizes, matches))
        return len(sizes), sum(sizes)

    def totals(self) -> "array[int]":
        """Returns the bytes of each node together with its descendants."""
        totals, first, end = array("q", self.sizes), self.first_child, self.end_child
        parents = itertools.compress(itertools.count(), map(operator.lt, first, end))
        for node in reversed(array("I", parents)):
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
        self._listings: Dict[int, Optional[Callable[[Any], List[Any]]]] = {}
        self._deadline = time.process_time() + MAX_CPU_SECONDS
        groups = roots.own, roots.libraries, [(PROBE, value) for _, value in roots.probe]
        self._seen.update(id(value) for group in groups for _, value in group)
        self._seen.update(map(id, (*roots.modules, self, vars(self), self._seen, find_roots, suspects)))
        self._seen.update(unreached.running_frames())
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

    def __enter__(self) -> "Census":
        return self

    def __exit__(self, *_: Any) -> None:
        """Lets go of the objects, among which may be some that refer back to the census."""
        for held in (self.objects, self.native, self.garbage):
            held.clear()

    def _walk(self, roots: List[Root]) -> None:
        objects, tree = self.objects, self.tree
        node = len(objects)
        for name, value in roots:
            if id(value) not in self._rooted:
                self._rooted.add(id(value))
                while name in tree.roots and name != PROBE:  # Several threads may run one function.
                    name += " "
                tree.roots[name] = len(objects)
                objects.append(value)
        while node < len(objects):
            end = self._expand(node)
            self._size(node, end)
            node = end
            if len(objects) > MAX_OBJECTS or time.process_time() > self._deadline:
                raise TooLargeError

    def _expand(self, start: int) -> int:
        """Appends the new referents of a batch of nodes, and returns the node after the batch."""
        objects, seen, listings = self.objects, self._seen, self._listings
        count = len(objects)
        bounds = [count]
        for node in range(start, start + _BATCH):
            if node == count:
                break
            value = objects[node]
            try:
                referents = listings[id(type(value))]
            except KeyError:
                referents = listings[id(type(value))] = self.layouts.of(value).referents
            if referents:
                for held in referents(value):
                    key = id(held)
                    if key not in seen and count <= MAX_OBJECTS:
                        seen.add(key)
                        objects.append(held)
                        count += 1
            bounds.append(count)
        self.tree.first_child.fromlist(bounds[:-1])
        self.tree.end_child.fromlist(bounds[1:])
        return start + len(bounds) - 1

    def _size(self, start: int, end: int) -> None:
        tree, batch = self.tree, self.objects[start:end]
        classes = list(map(id, map(type, batch)))
        tree.ids.fromlist(list(map(id, batch)))
        tree.classes.fromlist(classes)
        met = {key: self.layouts.of(value) for key, value in dict(zip(classes, batch)).items()}
        sizings = map({key: layout[1:4] for key, layout in met.items()}.__getitem__, classes)
        tree.sizes.fromlist(
            [fixed + each * size(value) for (size, each, fixed), value in zip(sizings, batch)]
        )
        scaled = {key for key, layout in met.items() if layout.scale}
        for node in (
            itertools.compress(range(start, end), map(scaled.__contains__, classes)) if scaled else ()
        ):
            weight = tree.weights[node] = self.layouts.weigh(self.objects[node])
            tree.sizes[node] = weight.host + weight.device
