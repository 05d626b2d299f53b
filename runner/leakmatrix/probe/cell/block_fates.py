"""Sums up a log of allocations and frees by the library call that each block came from."""

import bisect
import collections
import contextlib
import fnmatch
import os
import struct
from typing import Counter, Dict, Iterator, List, NamedTuple, Optional, Tuple

from . import procfs, symbols
from .messages import blocks

_CALLERS = 4
"""This many callers reach past a header's wrappers to the line that made the call."""
_MAX_ORIGINS = 1000
"""Stacks whose blocks fared alike are merged, so only a library with no pattern at all has more."""

_EVENT = struct.Struct("=6q")  # It mirrors `struct event` in native/block_log.c.

Addresses = Tuple[int, ...]


class _Call(NamedTuple):
    process: int
    line: int
    stack: bytes


class _Entry(NamedTuple):
    """Where a stack entered one of the libraries."""

    frames: Addresses
    """That frame and all its callers. It is empty if the stack entered none."""
    in_driver: bool


class AddressSpace:
    """Holds one process's memory map. `patterns` are the file names of the libraries to look for."""

    def __init__(self, text: str, patterns: List[str]) -> None:
        self.mappings = procfs.parse_map(text)
        self._starts = [mapping.start for mapping in self.mappings]
        self._names = [os.path.basename(mapping.path) for mapping in self.mappings]
        self._known = {name for pattern in patterns for name in fnmatch.filter(set(self._names), pattern)}

    def entry(self, stack: Addresses) -> _Entry:
        if not self._known:
            return _Entry((), False)
        names = [self._names[bisect.bisect_right(self._starts, address) - 1] for address in stack]
        inside = [index for index, name in enumerate(names) if name in self._known]
        in_driver = any(name.startswith(("libcuda.so", "libnvidia-", "libcupti")) for name in names)
        return _Entry(stack[inside[-1] :] if inside else (), in_driver)


def _events(log: bytes) -> Iterator[Tuple[int, int, bool, _Call]]:
    """Yields each event's iteration, its block, whether that was freed, and the call."""
    at = 0
    with contextlib.suppress(struct.error):  # A full disk may have cut the last event short.
        while at < len(log):
            process, iteration, line, block, is_free, depth = _EVENT.unpack_from(log, at)
            (stack,) = struct.unpack_from(f"{8 * depth}s", log, at + _EVENT.size)
            at += _EVENT.size + len(stack)
            yield iteration, block, bool(is_free), _Call(process, line, stack)


def _same_callers(one: Addresses, other: Addresses) -> bool:
    """Deep stacks are cut short at different callers, so only those that both have are compared."""
    depth = min(len(one), len(other))
    return depth > 0 and one[1:depth] == other[1:depth]


def summarize(
    log: bytes, spaces: Dict[int, AddressSpace], lines: List[Optional[str]], known_iterations: int
) -> blocks.BlockLog:
    alive: Dict[Tuple[int, int], _Call] = {}
    fates: Dict[_Call, Counter[Optional[_Call]]] = collections.defaultdict(collections.Counter)
    iterations = set()
    for iteration, block, is_free, call in _events(log):
        iterations.add(iteration)
        if not is_free:
            alive[call.process, block] = call
        elif (call.process, block) in alive:
            fates[alive.pop((call.process, block))][call] += 1
    for call in alive.values():
        fates[call][None] += 1

    def entry(call: _Call) -> _Entry:
        stack = struct.unpack(f"={len(call.stack) // 8}Q", call.stack)
        return spaces[call.process].entry(stack) if call.process in spaces else _Entry((), False)

    alike: Counter[Tuple[int, int, _Entry, int, Tuple[Tuple[Tuple[Addresses, bool], int], ...]]]
    alike = collections.Counter()
    for call, ends in fates.items():
        made = entry(call)
        if not made.frames:
            continue
        releases: Counter[Tuple[Addresses, bool]] = collections.Counter()
        for free, count in ends.items():
            if free:
                frames = entry(free).frames
                releases[frames[:2], free.line == call.line and _same_callers(frames, made.frames)] += count
        made = made._replace(frames=made.frames[: 1 + _CALLERS])
        alike[call.process, call.line, made, ends[None], tuple(sorted(releases.items()))] += 1
    origins = [
        blocks.Origin(
            stack=symbols.frames(list(made.frames), spaces[process].mappings),
            python_line=lines[line] if line < len(lines) else None,
            in_driver=made.in_driver,
            stacks=stacks,
            kept=kept,
            releases=[
                blocks.Release(
                    stack=symbols.frames(list(frames), spaces[process].mappings),
                    same_caller=same,
                    blocks=count,
                )
                for (frames, same), count in ways
            ],
        )
        for (process, line, made, kept, ways), stacks in alike.items()
    ]
    span = max(iterations, default=0) - min(iterations, default=0)
    return blocks.BlockLog(
        origins=origins if len(origins) <= _MAX_ORIGINS else [],
        iterations=known_iterations or (span + 1 if span else 0),
    )
