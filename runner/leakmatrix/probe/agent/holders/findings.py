"""Describes each place that grew as a plain record, which model/holders.py reads on the host."""

import collections
import io
import mmap
import os
import queue
import types
import weakref
from typing import Any, Dict, List, Optional

from .calls import CallWatch, Line
from .census import GARBAGE, NATIVE, Census, Tree
from .growth import CONTAINERS, LRU_CACHE, Comparison, Gain, Place, Step, gains
from .objects import class_field, instance_dict, is_a, module_file, module_globals, module_of, public_name
from .paths import first_link, kind_name, name_cycle, name_path
from .roots import IsOwnFile

_PLUMBING = (*CONTAINERS, types.FrameType, types.TracebackType, types.MethodType, weakref.ref)
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_MIN_BYTES_PER_TURN = 4
"""Half a pointer a turn is below any leak that can be measured."""
_PROBES_OWN_OBJECTS = 8
"""Up to this many objects of one class are on the search's own stack, where they look as if C held them."""
_MIN_SUSPECTS = 2
"""Native code may well keep one object for good. A leak takes another in each turn."""

Finding = Dict[str, Any]


def _capacity(value: Any) -> Optional[int]:
    """Returns how many items a container can take, if it has a bound."""
    bound = None
    if is_a(value, collections.deque):
        bound = collections.deque.__dict__["maxlen"].__get__(value)
    elif is_a(value, LRU_CACHE):
        bound = LRU_CACHE.cache_info(value).maxsize
    elif is_a(value, queue.Queue):
        bound = instance_dict(value).get("maxsize")
    return bound if type(bound) is int and bound > 0 else None


def _native_package(cls: type) -> Optional[str]:
    """Returns the package whose native code implements a class, and may keep memory behind it."""
    for base in class_field(cls, "__mro__"):
        package, members = module_of(base).partition(".")[0], class_field(base, "__dict__")
        path = module_file(package) or _STANDARD_LIBRARY
        is_standard = path.startswith(_STANDARD_LIBRARY) and "-packages" not in path
        is_native = is_a(members.get("__new__"), types.BuiltinFunctionType) or is_a(
            members.get("__init__"), type(object.__init__)
        )
        is_native = is_native or module_of(type(base)).startswith(("pybind11", "nanobind"))
        if is_native and package != "numpy" and (not is_standard or package in ("sqlite3", "_ssl")):
            return package.lstrip("_")
    return None


def _libraries(packages: List[str]) -> List[str]:
    """Returns the loaded shared libraries that belong to the packages."""
    with open("/proc/self/maps", errors="replace") as maps:
        paths = {line.split(None, 5)[-1].strip() for line in maps if ".so" in line}
    marks = [prefix + package for package in packages for prefix in ("/", "/_", "/lib")]
    return sorted({os.path.basename(path) for path in paths if any(mark in path for mark in marks)})


class Findings:
    def __init__(self, before: Tree, census: Census, turns: int, is_own_file: IsOwnFile) -> None:
        self._before, self._census, self._turns, self._is_own_file = before, census, turns, is_own_file

    def _describe(self, kind: str, gained: List[Gain], per_turn: float) -> Finding:
        objects, weights = self._census.objects, self._census.tree.weights
        grown = [gain for gain in gained if gain.count > 0] or [max(gained, key=lambda gain: gain.host)]
        data = [gain for gain in grown if not is_a(objects[gain.newest], _PLUMBING)]
        host, device = (max(0, sum(getattr(gain, field) for gain in gained)) for field in ("host", "device"))
        heaviest = max(data or grown, key=lambda gain: (gain.device, gain.host))
        chosen = heaviest if heaviest.device > 0 or heaviest.host > host / 2 else (data or grown)[0]
        if is_a(objects[grown[0].newest], CONTAINERS) and is_a(objects[chosen.newest], (int, float, str)):
            chosen = chosen if chosen.host > host / 2 else grown[0]
        packages, descriptors, has_finalizer, on_gpu = set(), 0, False, device > 0
        owners = (io.FileIO, mmap.mmap, module_globals("_socket").get("socket", io.FileIO))
        for gain in grown:
            cls, weight = type(objects[gain.newest]), weights.get(gain.newest)
            packages.add(None if weight and weight.is_whole else _native_package(cls))
            on_gpu = on_gpu or bool(weight and weight.device and gain.nodes > 0)
            descriptors += gain.count if issubclass(cls, owners) else 0
            finalizers = (
                class_field(base, "__dict__").get("__del__") for base in class_field(cls, "__mro__")
            )
            has_finalizer = has_finalizer or any(is_a(method, types.FunctionType) for method in finalizers)
        direct = objects[data[0].newest] if data and data[0] is not chosen else ""
        native = sorted(filter(None, packages))
        return {
            "kind": kind,
            "object": public_name(type(objects[chosen.newest])),
            "within": None if is_a(direct, (int, float, str, bytes)) else public_name(type(direct)),
            "count": max(0, chosen.count) * per_turn,
            "host_bytes": host * per_turn,
            "device_bytes": device * per_turn,
            "on_gpu": on_gpu,
            "autograd_nodes": max(0, sum(gain.nodes for gain in gained)) * per_turn,
            "descriptors": descriptors * per_turn,
            "has_finalizer": has_finalizer,
            "packages": native,
            "libraries": _libraries(native) if native else [],
        }

    def _has_moved(self, gained: List[Gain]) -> bool:
        """Returns whether a place has only taken over objects that another place held before."""
        tree = self._census.tree
        gain = max(gained, key=lambda gain: gain.host + gain.device)
        was, now = (census.alive(tree.classes[gain.newest]) for census in (self._before, tree))
        return now[0] - was[0] < max(gain.count, 1) / 2 and now[1] - was[1] < (gain.host + gain.device) / 2

    def _held(self, place: Place, gained: List[Gain]) -> Finding:
        steps = place.path()
        values = [self._census.objects[step.node] for step in steps]
        finding = self._describe("held", gained, place.times / self._turns)
        root = place.root.rstrip()
        if root == NATIVE:
            if len(values) == 1:
                return dict(finding, kind="native")
            # It was there all along, in the interpreter or on a frame's stack, as a `for` loop's iterator is.
            steps, values = steps[1:], values[1:]
            root = public_name(type(values[0]))
        link = first_link(values)
        end = len(values) if link is None else link + 1
        if link is not None:
            form = "chain of " + kind_name(values[link])
        elif finding["autograd_nodes"] and not finding["count"]:
            form = "autograd graph"
        else:
            form = kind_name(values[-1])
        wildcards = [index for index, step in enumerate(steps) if step.stands_for_many]
        name = name_path(root, values[:end], wildcards, self._is_own_file)
        return dict(finding, holder=f"{name} ({form})", capacity=_capacity(values[-1]))

    def held(self) -> List[Finding]:
        found: List[Finding] = []
        for place in Comparison(self._before, self._census).places():
            if place.total >= _MIN_BYTES_PER_TURN * self._turns:
                gained = list(gains(self._before, self._census.tree, place).values())
                found.extend([] if self._has_moved(gained) else [self._held(place, gained)])
        few = (_MIN_SUSPECTS + _PROBES_OWN_OBJECTS) / self._turns
        return [finding for finding in found if finding["kind"] != "native" or finding["count"] >= few]

    def taken(self, watch: CallWatch, watched_turns: Optional[int]) -> List[Finding]:
        """Describes the suspects that only native code holds, by the line during which it took them."""
        tree = self._census.tree
        by_line: Dict[Line, List[int]] = collections.defaultdict(list)
        for node in tree.children(tree.roots[NATIVE]):
            if tree.ids[node] in watch.suspects:
                by_line[watch.suspects[tree.ids[node]].line].append(node)
        found = []
        for line, nodes in by_line.items():
            if len(nodes) >= _MIN_SUSPECTS:
                gained = gains(self._before, tree, *(Place(NATIVE, Step(n, None), None, 0) for n in nodes))
                finding = self._describe(
                    "native", [*gained.values()], 1 / (watched_turns or watch.runs[line])
                )
                where = f"{os.path.basename(line[0])}:{line[1]}"
                found.append(dict(finding, call=watch.call_at(line), line=where))
        return found

    def cycles(self, is_collected: bool) -> List[Finding]:
        """Describes dead cycles, if the collector will never free them or they hold GPU memory."""
        tree = self._census.tree
        before = None if is_collected else self._before.roots[GARBAGE]
        place = Place(GARBAGE, Step(tree.roots[GARBAGE], None), before, 0)
        gained = list(gains(self._before, tree, place).values())
        if not any(gain.device > 0 or (gain.count > 0 and not is_collected) for gain in gained):
            return []
        # What waits for the collector is given as it stands, since it has no rate.
        kind, per_turn = ("waiting", 1.0) if is_collected else ("uncollected", 1 / self._turns)
        finding = self._describe(kind, gained, per_turn)
        name = name_cycle(self._census.garbage, self._census.layouts, self._is_own_file)
        return [dict(finding, within=None, holder=f"{name or finding['object']} (reference cycle)")]
