"""Finds the library object whose creation allocated a leak, and whether the program destroys that object."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from leakmatrix.catalogue.library_objects import ObjectType, library_of, made_by
from leakmatrix.model.blocks import BlockLog, Origin, Release
from leakmatrix.model.frames import called_names, function_name
from leakmatrix.model.results import Frame
from leakmatrix.model.samples import Site

_MIN_CREATIONS = 3
"""A stack that allocated fewer blocks than this may belong to a set-up that happens once."""
_MAX_IN_USE = 2
"""A loop that replaces its object holds the old one and the new one for a moment."""
_DESTROYED_SHARE = 0.5
"""A destructor has no name in a stripped library, but it frees most of what the creation allocated."""
_RESIZED_SHARE = 0.1
"""Using an object may replace a few of its buffers, which is no sign that it was destroyed."""


class Creation(NamedTuple):
    type: ObjectType
    function: str
    """The creating function, as the user's code names it."""


class Fate(NamedTuple):
    destroyed: bool | None = None
    """It is None when the samples show neither."""
    per_iteration: float | None = None
    """How many objects are left over, or are made and destroyed, in an iteration."""


def _entry_index(stack: Sequence[Frame]) -> int | None:
    """Returns the outermost frame in a library whose objects are known."""
    return max((index for index, frame in enumerate(stack) if library_of(frame.library)), default=None)


def creating_frame(stack: Sequence[Frame]) -> Frame | None:
    """Returns the frame of the program's creating call. What a library creates for itself does not count."""
    frames = stack[_entry_index(stack) or 0 :]
    return next((frame for frame in reversed(frames) if made_by(function_name(frame))), None)


def creation_of(site: Site) -> Creation | None:
    """Returns the creation in which the site allocated, if it did so in one."""
    if frame := creating_frame(site.stack):
        kind = made_by(function_name(frame))
        return Creation(kind, function_name(frame)) if kind else None
    index = _entry_index(site.stack)
    library = None if index is None else library_of(site.stack[index].library)
    if index is None or not library or _api_function(site.stack):
        return None
    # The stack does not say which function was called, so the user's line must.
    names = dict.fromkeys(site.named_calls or called_names(site.python_line or ""))
    found = [Creation(kind, name) for name in names if (kind := library.made_by_call(name))]
    return found[0] if len(found) == 1 else None


def header_wrapper(stack: Sequence[Frame]) -> str:
    """Returns the method of TensorRT's headers through which the stack entered the library, if any."""
    index = _entry_index(stack)
    caller = function_name(stack[index + 1]) if index is not None and stack[index + 1 :] else ""
    return caller if caller.startswith("nvinfer1::I") else ""


def _api_function(stack: Sequence[Frame]) -> str:
    """Returns the function through which the stack entered a known library, if that has a name."""
    index = _entry_index(stack)
    return "" if index is None else header_wrapper(stack) or function_name(stack[index])


def _callers(stack: Sequence[Frame]) -> list[tuple[str, int]]:
    index = _entry_index(stack)
    outside = [] if index is None else stack[index + 1 :]
    return [place for place, _ in groupby((frame.library, frame.offset) for frame in outside)]


class _Blocks(NamedTuple):
    """The blocks of one origin that outlived the creating call."""

    origin: Origin
    releases: list[Release]

    @property
    def freed(self) -> int:
        return sum(release.blocks for release in self.releases)


def _lasting_blocks(site: Site, log: BlockLog) -> list[_Blocks]:
    """Returns what the site's own call allocated, without what that call freed again."""
    function, callers = _api_function(site.stack), _callers(site.stack)
    found = []
    for origin in log.origins:
        nearest = _callers(origin.stack)
        is_same_call = _api_function(origin.stack) == function and nearest == callers[: len(nearest)]
        if not callers or not is_same_call or origin.python_line != site.python_line:
            continue
        later = [r for r in origin.releases if not r.same_caller or _api_function(r.stack) != function]
        blocks = _Blocks(origin, later)
        temporary = sum(release.blocks for release in origin.releases) - blocks.freed
        # A log may end in the middle of a call, whose temporary blocks then look as if they were kept.
        if origin.kept + blocks.freed >= _MIN_CREATIONS and (blocks.freed or not temporary):
            found.append(blocks)
    return found


def fate_of(site: Site, kind: ObjectType, logs: Sequence[BlockLog]) -> Fate:
    """Returns what the latest log that tells anything says of the objects that the site's call made."""
    fates = (_fate(_lasting_blocks(site, log), kind, log.iterations) for log in reversed(logs))
    return next((fate for fate in fates if fate.destroyed is not None), Fate())


def _fate(lasting: Sequence[_Blocks], kind: ObjectType, iterations: int) -> Fate:
    own = [blocks for blocks in lasting if not blocks.origin.in_driver]
    if not own:
        return Fate()

    def share(some: Sequence[_Blocks]) -> float:
        return sum(blocks.origin.stacks for blocks in some) / sum(blocks.origin.stacks for blocks in own)

    def rate(objects: int) -> float | None:
        return objects / iterations if iterations else None

    named = [blocks for blocks in own if any(kind.destroys(_api_function(r.stack)) for r in blocks.releases)]
    unnamed = [blocks for blocks in own if any(not _api_function(r.stack) for r in blocks.releases)]
    never_freed = [blocks for blocks in lasting if not blocks.freed]
    if not named and share(unnamed) < _DESTROYED_SHARE:
        kept = [blocks.origin.kept for blocks in own if not blocks.freed]
        return Fate(False, rate(min(kept))) if kept and share(unnamed) <= _RESIZED_SHARE else Fate()
    destroyed = named or unnamed
    left_over = min(blocks.origin.kept for blocks in destroyed)
    if left_over <= _MAX_IN_USE and never_freed:
        return Fate(True, rate(min(blocks.freed for blocks in destroyed)))
    if (
        left_over > _MAX_IN_USE and not never_freed
    ):  # Some objects are destroyed whole, and the others not at all.
        return Fate(False, rate(left_over))
    return Fate()
