"""Puts a path through the heap into the user's names, such as "app.Tracker.history"."""

import re
import types
from typing import Any, Dict, List, Optional, Sequence, Tuple

from .growth import CONTAINERS, LRU_CACHE
from .layouts import Layouts
from .objects import attributes, instance_dict, is_a, native_member, public_name
from .roots import IsOwnFile, is_own_class, scope_name
from .variables import read_locals

_MAX_KEY_LENGTH = 40
"""A longer key is data rather than a name."""
_MAX_CYCLE_SEARCH = 20_000
"""The cycles that people write are short, so the way back is found long before this many objects."""
_SUBMODULE = re.compile(r"\._(?:modules|parameters|buffers)\[(?:'(\w+)'|\*)\]")
"""PyTorch keeps in these dictionaries what the user writes as attributes."""
_FRAME_FIELDS = ((types.GeneratorType, "gi_frame"), (types.CoroutineType, "cr_frame"))
_FRAME_FIELDS += ((types.AsyncGeneratorType, "ag_frame"),)  # type: ignore[assignment]


def kind_name(value: Any) -> str:
    return "lru_cache" if is_a(value, LRU_CACHE) else public_name(type(value))


def _frame_of(value: Any) -> Any:
    if is_a(value, types.FrameType):
        return value
    return next((getattr(value, field) for cls, field in _FRAME_FIELDS if is_a(value, cls)), None)


def _key_of(mapping: Dict[Any, Any], value: Any) -> Any:
    return next((key for key, held in list(dict.items(mapping)) if held is value), None)


def _function_part(function: Any, ahead: Sequence[Any]) -> Optional[Tuple[str, int]]:
    code, following = function.__code__, ahead[1] if len(ahead) > 1 else None
    if ahead[0] is function.__closure__:
        names = [code.co_freevars[i] for i, cell in enumerate(ahead[0]) if cell is following]
        return (".<closure>." + names[0], 3) if names else None
    if ahead[0] is function.__defaults__:
        first = code.co_argcount - len(ahead[0])
        names = [code.co_varnames[first + i] for i, value in enumerate(ahead[0]) if value is following]
        return (".<defaults>." + names[0], 2) if names else None
    if ahead[0] is function.__kwdefaults__ and following is not None:
        return f".<defaults>.{_key_of(ahead[0], following)}", 2
    return None


def _part(value: Any, ahead: Sequence[Any], is_namespace: bool) -> Tuple[str, int]:
    """Returns the text for the way from a value to what lies ahead, and how many objects that passes."""
    child = ahead[0]
    if is_a(value, dict):
        key = _key_of(value, child)
        if type(key) is str and (is_namespace or len(key) <= _MAX_KEY_LENGTH):
            return "." + key if is_namespace else f"[{key!r}]", 1
    is_own_dict = type(child) is dict and (is_a(value, type) or child is instance_dict(value))
    if is_own_dict:
        return (_part(child, ahead[1:], True)[0], 2) if len(ahead) > 1 else (".__dict__", 1)
    special = _function_part(value, ahead) if is_a(value, types.FunctionType) else None
    if special:
        return special
    frame = _frame_of(value)
    named = list(read_locals(frame).items()) if frame else attributes(value)
    for name, held in named:
        if held is child:
            return "." + name, 1
    if is_a(value, types.TracebackType) or is_a(child, types.TracebackType):
        return ".__traceback__" if is_a(value, BaseException) else "", 1
    hooks = native_member(type(value), "_backward_hooks")
    if hooks and hooks.__get__(value) is child:
        return "._backward_hooks", 1
    return "[*]" if is_a(value, CONTAINERS) else "", 1


def first_link(values: Sequence[Any]) -> Optional[int]:
    """Returns where a linked chain begins, if the path runs along one."""
    seen: Dict[int, List[int]] = {}
    for index, value in enumerate(values):
        # Three nested dictionaries are common, so plain containers have to recur more often to be links.
        needed = 6 if is_a(value, CONTAINERS) else 4
        places = seen.setdefault(id(type(value)), [])
        places.extend([index] if index else [])
        if len(places) >= needed and len(values) > 2 * needed:
            return places[0]
    return None


def name_path(root: str, values: Sequence[Any], wildcards: Sequence[int], is_own_file: IsOwnFile) -> str:
    """Names the last of `values`, the first of which is the root. `wildcards` stand for many siblings.

    The name starts anew at the last instance of one of the user's classes, or frame of their functions.
    """
    text, index = root, 0
    while index < len(values) - 1:
        value, frame = values[index], _frame_of(values[index])
        if frame and is_own_file(frame.f_code.co_filename):
            text = scope_name(frame)
        elif not is_a(value, CONTAINERS) and is_own_class(type(value), is_own_file):
            text = public_name(type(value))
        part, passed = _part(value, values[index + 1 : index + 4], is_namespace=index == 0)
        index += passed
        text += "[*]" if index in wildcards and part.startswith("[") else part
    text = _SUBMODULE.sub(lambda found: "." + found.group(1) if found.group(1) else "[*]", text)
    last = _frame_of(values[-1])
    return scope_name(last) if last and is_own_file(last.f_code.co_filename) else text.lstrip(".")


def _way_back(start: Any, members: Dict[int, Any], layouts: Layouts) -> List[Any]:
    parents: Dict[int, Any] = {}
    waiting = [start]
    for value in waiting:
        for held in layouts.referents(value) if len(waiting) < _MAX_CYCLE_SEARCH else ():
            if held is start:
                path = [value]
                while path[-1] is not start:
                    path.append(parents[id(path[-1])])
                return [*reversed(path), start]
            if id(held) in members and id(held) not in parents:
                parents[id(held)] = value
                waiting.append(held)
    return []


def name_cycle(garbage: List[Any], layouts: Layouts, is_own_file: IsOwnFile) -> Optional[str]:
    """Names the attribute or variable that closes the commonest cycle, such as "app.Job.callback"."""
    members = {id(value): value for value in garbage}
    by_class: Dict[int, List[Any]] = {}
    for value in garbage:
        by_class.setdefault(id(type(value)), []).append(value)

    def rank(group: List[Any]) -> Tuple[bool, bool, bool, int]:
        value = group[0]
        is_plumbing = is_a(value, (*CONTAINERS, types.MethodType, types.TracebackType))
        return not is_own_class(type(value), is_own_file), not _frame_of(value), is_plumbing, -len(group)

    for group in sorted(by_class.values(), key=rank):
        for start in (group[-1], group[0]):
            path = _way_back(start, members, layouts)
            if path:
                frame = _frame_of(start)
                owner = scope_name(frame) if frame else public_name(type(start))
                return owner + _part(start, path[1:4], is_namespace=False)[0]
    return None
