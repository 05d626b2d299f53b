"""Describes what a place gained: which class matters, what it weighs, and what else it may own."""

import collections
import io
import mmap
import os
import queue
import types
import weakref
from typing import Any, Dict, List, Optional, Tuple

from .census import Census
from .growth import CONTAINERS, LRU_CACHE, Gain
from .objects import (
    bases_of,
    class_field,
    instance_dict,
    is_a,
    module_file,
    module_globals,
    module_of,
    public_name,
)

_PLUMBING = (*CONTAINERS, types.FrameType, types.TracebackType, types.MethodType, weakref.ref)
_SCALARS = (int, float, str, bytes)
_STANDARD_LIBRARY = os.path.dirname(os.__file__)

Finding = Dict[str, Any]


def capacity(value: Any) -> Optional[int]:
    """Returns how many items a container can take, if it has a bound."""
    bound = None
    if is_a(value, collections.deque):
        bound = collections.deque.__dict__["maxlen"].__get__(value)
    elif is_a(value, LRU_CACHE):
        bound = LRU_CACHE.cache_info(value).maxsize
    elif is_a(value, queue.Queue):
        bound = instance_dict(value).get("maxsize")
    return bound if type(bound) is int and bound > 0 else None


def _mapped_libraries() -> List[Tuple[range, str]]:
    with open("/proc/self/maps", errors="replace") as maps:
        rows = [line.split(None, 5) for line in maps if ".so" in line]
    return [(range(*(int(end, 16) for end in row[0].split("-"))), row[-1].strip()) for row in rows]


def _package_by_address(cls: type) -> Optional[str]:
    """A C type that names no module, such as Pillow's ImagingCore, still lies in its extension's file."""
    path = next((path for addresses, path in _mapped_libraries() if id(cls) in addresses), "/libpython")
    if "/libpython" in path or "/lib-dynload/" in path:
        return None
    installed = path.partition("-packages/")[2] or os.path.basename(path)
    return installed.partition("/")[0].partition(".")[0]


def _native_package(cls: type) -> Optional[str]:
    """Returns the package whose native code implements a class, and may keep memory behind it."""
    if (
        module_of(cls) in ("builtins", "")
        and module_globals("builtins").get(class_field(cls, "__name__")) is not cls
    ):
        return _package_by_address(cls)
    for base in bases_of(cls):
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
    paths = {path for _, path in _mapped_libraries()}
    marks = [prefix + package for package in packages for prefix in ("/", "/_", "/lib")]
    return sorted({os.path.basename(path) for path in paths if any(mark in path for mark in marks)})


def _choose(grown: List[Gain], objects: List[Any], host_bytes: int) -> Tuple[Gain, Gain]:
    """Returns the class that matters most, and the nearest class that is more than plumbing.

    That is the one with GPU memory or with most of the bytes, and otherwise the nearest.
    """
    data = [gain for gain in grown if not is_a(objects[gain.newest], _PLUMBING)]
    things = [gain for gain in data if not is_a(objects[gain.newest], _SCALARS)]
    heaviest = max(data or grown, key=lambda gain: (gain.device, gain.host))
    is_dominant = heaviest.device > 0 or heaviest.host > host_bytes / 2
    chosen = heaviest if is_dominant else (things or grown)[0]
    return chosen, things[0] if things else chosen


def describe(census: Census, kind: str, gained: List[Gain], per_turn: float) -> Finding:
    objects, weights = census.objects, census.tree.weights
    grown = [gain for gain in gained if gain.count > 0] or [max(gained, key=lambda gain: gain.host)]
    host, device = (max(0, sum(getattr(gain, field) for gain in gained)) for field in ("host", "device"))
    chosen, nearest = _choose(grown, objects, host)
    packages, descriptors, has_finalizer, on_gpu = set(), 0, False, device > 0
    owners = (io.FileIO, mmap.mmap, module_globals("_socket").get("socket", io.FileIO))
    for gain in grown:
        cls, weight = type(objects[gain.newest]), weights.get(gain.newest)
        packages.add(None if weight and weight.is_whole else _native_package(cls))
        on_gpu = on_gpu or bool(weight and weight.device and gain.nodes > 0)
        descriptors += gain.count if issubclass(cls, owners) else 0
        finalizers = (class_field(base, "__dict__").get("__del__") for base in bases_of(cls))
        has_finalizer = has_finalizer or any(is_a(method, types.FunctionType) for method in finalizers)
    native = sorted(filter(None, packages))
    return {
        "kind": kind,
        "object": public_name(type(objects[chosen.newest])),
        "within": None if nearest is chosen else public_name(type(objects[nearest.newest])),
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
