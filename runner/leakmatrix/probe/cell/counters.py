"""The supervisor's view of the board. The structures mirror native/board.h."""

import ctypes
import mmap
import os
from ctypes import c_int64 as i64
from typing import Any, Dict, List, Optional, cast

from .messages import resources, samples

RESOURCES = cast(
    List[resources.Resource],
    [
        "device",
        "pinned",
        "heap",
        "mapped",
        "stream",
        "event",
        "context",
        "module",
        "graph",
        "texture",
        "fd",
        "thread",
    ],
)
COUNTED = RESOURCES[: RESOURCES.index("fd")]
ON_GPU = [resource for resource in COUNTED if resource not in ("heap", "mapped")]
PROCESSES, SITES, DEPTH, BUCKETS, REQUESTS, TALLIES = 4096, 1 << 18, 48, 64, 16, 64
PEAKS, WILL_TRACE, TRACE, NOTE_EXIT = 1, 2, 4, 8
NEVER = 1 << 62

Levels = i64 * len(RESOURCES)
Moment = i64 * 3
"""Wall nanoseconds, allocations traced and CPU nanoseconds. The times leave out the probe's own."""


def _numbers(names: str) -> List[Any]:
    return [(name, i64) for name in names.split()]


class Site(ctypes.Structure):
    _fields_ = (
        *_numbers("process resource line amount footprint peak highs"),
        *[(name, Moment) for name in ("first", "before_high", "high", "released")],
        ("call", ctypes.c_char * 40),
        ("depth", i64),
        ("frames", ctypes.c_uint64 * DEPTH),
    )


class Peaks(ctypes.Structure):
    _fields_ = (*_numbers("count shift"), ("bucket", i64 * BUCKETS))


class Tally(ctypes.Structure):
    _fields_ = (*_numbers("thread bytes"), ("padding", i64 * 6))


class Process(ctypes.Structure):
    _fields_ = (
        *_numbers("pid alive cupti own_bytes own_heap ticks unwinding_ns unwinding_cpu_ns tallies"),
        ("level", Levels),
        ("at_exit", Levels),
        ("started", Moment),
        ("exited", Moment),
        ("name", ctypes.c_char * 16),
        ("peaks", Peaks * len(RESOURCES)),
        ("tally", Tally * TALLIES),
    )

    def levels(self) -> Dict[resources.Resource, int]:
        levels = dict(zip(COUNTED, self.level))
        levels["heap"] += sum(tally.bytes for tally in self.tally[: self.tallies])
        return levels


class Header(ctypes.Structure):
    _fields_ = (
        *_numbers("size flags processes sites window iteration next_sample malloc_used malloc_system"),
        ("floor", Levels),
        ("ceiling", Levels),
        *_numbers("oom_asked oom_free oom_held request_count"),
        ("requests", i64 * REQUESTS),
    )


class Layout(ctypes.Structure):
    _fields_ = (("header", Header), ("process", Process * PROCESSES), ("site", Site * SITES))


class SharedCounters:
    """A fresh board in a sparse file."""

    def __init__(self, path: str, flags: int) -> None:
        self.path = path
        with open(path, "w+b") as file:
            file.truncate(ctypes.sizeof(Layout))
            self._layout = Layout.from_buffer(mmap.mmap(file.fileno(), 0))
        self.header = self._layout.header
        self.header.size = ctypes.sizeof(Layout)
        self.header.flags = flags

    def processes(self) -> List[Process]:
        """Every slot that was used, in order of birth."""
        return list(self._layout.process[: min(self.header.processes, PROCESSES)])

    def sites(self) -> List[Site]:
        return list(self._layout.site[: min(self.header.sites, SITES)])

    def cupti_error(self) -> int:
        """Why the ledger could not attach to a process that used CUDA, or 0."""
        return -int(min([0, *(process.cupti for process in self.processes())]))

    def out_of_memory(self) -> Optional[samples.FailedAllocation]:
        header = self.header
        if not header.oom_asked:
            return None
        recent = range(max(0, header.request_count - REQUESTS), header.request_count)
        return samples.FailedAllocation(
            asked=header.oom_asked,
            free=header.oom_free if header.oom_free >= 0 else None,
            held=header.oom_held,
            requests=[header.requests[index % REQUESTS] for index in recent],
        )

    def remove(self) -> None:
        os.unlink(self.path)
