"""Says, once for each class, how to size its instances and how to list what they refer to."""

import collections
import gc
import io
import types
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from . import frameworks
from .objects import bases_of, class_field, module_of, native_member

_HAS_GC, _IS_HEAP_TYPE = 1 << 14, 1 << 9
_GC_HEADER_BYTES = 16
_INSTANCE_BYTES = 48
"""About what an instance's attribute values and their header take, which `__sizeof__` leaves out."""
_EMPTY_BYTES = 64
_TRUSTED_SIZES = ("builtins", "array", "decimal", "io", "numpy", "re", "struct")
_BYTES_PER_ITEM: Dict[Any, int] = {
    list: 8,
    collections.deque: 8,
    collections.OrderedDict: 96,
    dict: 40,
    set: 40,
    bytearray: 1,
}
"""Containers are sized by their length, since their capacity grows in steps that a short search may miss."""


class Layout(NamedTuple):
    """An instance takes `fixed + each * measure(instance)` bytes."""

    cls: type
    measure: Callable[[Any], int]
    each: int
    fixed: int
    referents: Optional[Callable[[Any], List[Any]]]
    scale: Optional[frameworks.Scale]


def _text_length(stream: Any) -> int:
    try:
        return io.StringIO.tell(stream)
    except ValueError:  # It is closed.
        return 0


def _sizing(cls: type, flags: int) -> Tuple[Callable[[Any], int], int, int]:
    for container, each in _BYTES_PER_ITEM.items():
        if issubclass(cls, container):
            return container.__len__, each, _EMPTY_BYTES
    if issubclass(cls, io.StringIO):
        return _text_length, 1, _EMPTY_BYTES
    header = _GC_HEADER_BYTES + (_INSTANCE_BYTES if flags & _IS_HEAP_TYPE else 0) if flags & _HAS_GC else 0
    # Another library's `__sizeof__` may be slow, or may call back into Python.
    bases = bases_of(cls)
    base = next(base for base in bases if module_of(base).partition(".")[0].lstrip("_") in _TRUSTED_SIZES)
    return native_member(base, "__sizeof__"), 1, header


def layout_of(cls: type) -> Layout:
    flags = class_field(cls, "__flags__")
    hidden = frameworks.hidden_referents(cls)
    referents: Optional[Callable[[Any], List[Any]]] = hidden
    if flags & _HAS_GC and cls is not types.CodeType:
        referents = (lambda value: gc.get_referents(value) + hidden(value)) if hidden else gc.get_referents
    if issubclass(cls, dict):
        referents = _dict_referents
    return Layout(cls, *_sizing(cls, flags), referents, frameworks.scale_for(cls))


def _dict_referents(mapping: Any) -> List[Any]:
    """The collector is not shown the keys of a dictionary whose keys are all strings."""
    found = gc.get_referents(mapping)
    if len(found) < 2 * dict.__len__(mapping):
        found.extend(dict.keys(mapping))
    return found


class Layouts(Dict[int, Layout]):
    """The layouts met so far, by the id of their class."""

    def of(self, value: Any) -> Layout:
        cls = type(value)
        return self.get(id(cls)) or self.setdefault(id(cls), layout_of(cls))

    def weigh(self, value: Any) -> frameworks.Weight:
        """Returns the weight of a framework's array, and no weight for anything else."""
        scale = self.of(value).scale
        try:
            return scale(value) if scale else frameworks.Weight(0)
        except Exception:  # A framework refuses to size an array that is deleted, sparse or half made.
            return frameworks.Weight(0, is_whole=False)

    def referents(self, value: Any) -> List[Any]:
        listing = self.of(value).referents
        return listing(value) if listing else []
