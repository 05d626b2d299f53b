"""The supervisor's view of the counters that watched processes share. It mirrors native/counters.h."""

import ctypes
import glob
import mmap
import os
from ctypes import c_int64 as i64
from typing import Any, Dict, List, Optional, cast

from .messages import resources, samples

_NAMES = (
    "device pinned heap mapped stream event context module graph texture mempool import driver_object"
    " fd thread"
)
RESOURCES = cast(List[resources.Resource], _NAMES.split())
COUNTED = RESOURCES[: RESOURCES.index("fd")]
ON_GPU = [resource for resource in COUNTED if resource not in ("heap", "mapped")]
PROCESSES, SITES, DEPTH, BUCKETS, REQUESTS, TALLIES = 4096, 1 << 18, 48, 64, 16, 64
POOLS, UNWATCHED, NAME_BYTES, TEXT_BYTES = 8, 16, 16, 256
UNCOUNTED_CALLS, CALL_BYTES = 8, 48
PEAKS, WILL_TRACE, TRACE, NOTE_EXIT, WEIGH = 1, 2, 4, 8, 16
OTHER_ALLOCATOR, HEAP_UNCOUNTED, SANITIZED, FORKED = 1, 2, 4, 8
CUPTI_CRASHED = 1001
NEVER = 1 << 62

Levels = i64 * len(RESOURCES)
Moment = i64 * 3
"""Wall nanoseconds, allocations traced and CPU nanoseconds. The times leave out the probe's own."""


def _numbers(names: str) -> List[Any]:
    return [(name, i64) for name in names.split()]


def text(name: bytes) -> str:
    return name.decode("utf-8", "replace")


class Site(ctypes.Structure):
    _fields_ = (
        *_numbers("process serial resource line pool amount footprint peak highs"),
        *[(name, Moment) for name in ("first", "before_high", "high", "released")],
        ("call", ctypes.c_char * 40),
        ("depth", i64),
        ("frames", ctypes.c_uint64 * DEPTH),
    )


class Peaks(ctypes.Structure):
    _fields_ = (*_numbers("count shift"), ("bucket", i64 * BUCKETS))


class Tally(ctypes.Structure):
    _fields_ = (*_numbers("thread bytes"), ("padding", i64 * 6))


class Pool(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 32), *_numbers("resource backing bytes peak"))


class Process(ctypes.Structure):
    _fields_ = (
        *_numbers("pid serial traits cupti own_bytes own_heap ticks unwinding_ns unwinding_cpu_ns"),
        *_numbers("tallies pools anonymous_at_exit shared_at_exit writable_at_exit"),
        ("level", Levels),
        ("at_exit", Levels),
        ("started", Moment),
        ("exited", Moment),
        ("name", ctypes.c_char * NAME_BYTES),
        ("command", ctypes.c_char * TEXT_BYTES),
        ("ancestors", ctypes.c_char * TEXT_BYTES),
        ("pool", Pool * POOLS),
        ("peaks", Peaks * len(RESOURCES)),
        ("tally", Tally * TALLIES),
    )

    def levels(self) -> Dict[resources.Resource, int]:
        levels = dict(zip(COUNTED, self.level))
        levels["heap"] += sum(tally.bytes for tally in self.tally[: self.tallies])
        return levels

    def host_memory(self) -> int:
        """Returns how much host memory the ledger has counted."""
        levels = self.levels()
        return levels["heap"] + levels["mapped"] + levels["pinned"]


class Unwatched(ctypes.Structure):
    _fields_ = (("pid", i64), ("path", ctypes.c_char * TEXT_BYTES))


class Uncounted(ctypes.Structure):
    _fields_ = (("count", i64), ("name", ctypes.c_char * CALL_BYTES))


class Header(ctypes.Structure):
    _fields_ = (
        *_numbers("size flags processes sites iteration next_sample malloc_used malloc_system"),
        ("floor", Levels),
        ("ceiling", Levels),
        *_numbers("oom_asked oom_free oom_held request_count"),
        ("requests", i64 * REQUESTS),
        ("crash_signal", i64),
        ("crash_name", ctypes.c_char * NAME_BYTES),
        *_numbers("blocks_to_log weighings_asked weighings_done without_slot unwatched_count"),
        ("unwatched", Unwatched * UNWATCHED),
        ("uncounted", Uncounted * UNCOUNTED_CALLS),
    )


class Slot(ctypes.Structure):
    _fields_ = (("living_pid", ctypes.c_int32), ("family", ctypes.c_int32), ("weight", i64))


class Layout(ctypes.Structure):
    _fields_ = (
        ("header", Header),
        ("slot", Slot * PROCESSES),
        ("process", Process * PROCESSES),
        ("site", Site * SITES),
    )


class SharedCounters:
    """Fresh counters in a sparse file."""

    def __init__(self, path: str, flags: int) -> None:
        self.path = path
        with open(path, "w+b") as file:
            file.truncate(ctypes.sizeof(Layout))
            self._layout = Layout.from_buffer(mmap.mmap(file.fileno(), 0))
        self.header = self._layout.header
        self.header.size = ctypes.sizeof(Layout)
        self.header.flags = flags

    def _used(self) -> int:
        return int(min(self.header.processes, PROCESSES))

    def processes(self) -> List[Process]:
        """Returns the process in each slot that was used. They are in order of birth until slots run out."""
        return list(self._layout.process[: self._used()])

    def living(self) -> Dict[int, Process]:
        """Returns, by slot, the processes that are not known to have ended."""
        pids = memoryview(self._layout.slot).cast("B").cast("i")[:: ctypes.sizeof(Slot) // 4][: self._used()]
        found = {slot: (pid, self._layout.process[slot]) for slot, pid in enumerate(pids.tolist()) if pid}
        return {slot: process for slot, (pid, process) in found.items() if process.pid == pid}

    def mark_ended(self, slot: int, pid: int) -> None:
        if self._layout.slot[slot].living_pid == pid:
            self._layout.slot[slot].living_pid = 0

    def sites(self) -> List[Site]:
        """Returns every site. One whose process has lost its slot to another is emptied."""
        sites = list(self._layout.site[: min(self.header.sites, SITES)])
        for site in sites if self.header.processes > PROCESSES else ():
            if site.serial != self._layout.process[site.process].serial:
                site.amount = site.footprint = site.peak = site.highs = 0
        return sites

    def index_of(self, site: Site) -> int:
        return (ctypes.addressof(site) - ctypes.addressof(self._layout.site)) // ctypes.sizeof(Site)

    def pool_of(self, site: Site) -> Optional[str]:
        return text(self._layout.process[site.process].pool[site.pool - 1].name) if site.pool else None

    def cupti_error(self) -> int:
        """Returns why the ledger could not attach to a process that used CUDA, or 0."""
        return -int(min([0, *(p.cupti for p in self.processes() if p.cupti != -CUPTI_CRASHED)]))

    def inside_cupti(self) -> List[int]:
        """Returns the ids of the processes that began to subscribe to CUPTI, and have not come back."""
        return [process.pid for process in self.processes() if process.cupti == -CUPTI_CRASHED]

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
        """Removes the file, and the notes that processes left beside it."""
        for path in [self.path, *glob.glob(glob.escape(self.path) + ".*")]:
            os.unlink(path)
