"""Takes samples of a process tree from outside, so that sampling costs the case no memory."""

import collections
import functools
import json
import re
import resource
import time
from typing import Dict, List, Optional, Set, Tuple

from . import notes, procfs, symbols
from .counters import COUNTED, OTHER_ALLOCATOR, RESOURCES, Process, SharedCounters, Site, text
from .coverage import coverage
from .descriptors import OpenFiles
from .device import DeviceGauge
from .messages import resources, samples
from .pools import PoolTable
from .procfs import OpenFile
from .resident import ResidentGauge, Weight

_MAX_THREADS = 2048
"""A leak of threads is plain long before this, and a host bears this many."""
_MAX_DESCRIPTORS = 1 << 16
"""A container's own limit may be a billion, which the kernel's memory would not bear."""


class History:
    """Keeps what the samples showed of one process."""

    def __init__(self) -> None:
        self.descriptor_counts: List[int] = []
        self.most_files: List[OpenFile] = []
        self.heaviest: Optional[Weight] = None
        self.latest: Optional[Weight] = None

    def add(self, files: List[OpenFile], weight: Optional[Weight]) -> None:
        self.descriptor_counts.append(len(files))
        self.latest = weight
        self.most_files = max(files, self.most_files, key=len)
        if weight:
            self.heaviest = Weight(*map(max, weight, self.heaviest or weight))


class Sampler:
    def __init__(self, counters: SharedCounters, device: Optional[DeviceGauge]) -> None:
        self.counters = counters
        self.x: List[float] = []
        self.seconds: List[float] = []
        self.ledger: Dict[resources.Resource, List[int]] = {name: [] for name in COUNTED}
        self.gauge: Dict[resources.Resource, List[Optional[int]]] = collections.defaultdict(list)
        self.levels: Dict[resources.Resource, int] = {}
        self.counted: Dict[resources.Resource, int] = {}
        """This is the ledger's part of `levels`."""
        self.maps: Dict[int, str] = {}
        self.seen_ns: Dict[int, int] = {}
        self.pools = PoolTable()
        self.resident = ResidentGauge(counters)
        self.histories: Dict[int, History] = collections.defaultdict(History)
        """Their keys are the processes' serial numbers."""
        self.files: List[OpenFile] = []
        """The tree had these open at the last sample."""
        self._open_files: Dict[Tuple[int, int], OpenFiles] = {}
        self._weights: Dict[float, Optional[Weight]] = {}
        self._device = device
        self._threads: Dict[int, int] = {}
        self._mapped: Tuple[List[int], int] = ([], 0)
        if device:
            device.reset()
        self.room = self.free_room()

    def free_room(self) -> Dict[resources.Resource, int]:
        """Returns how much of each resource that can run out is left."""
        host = procfs.available_memory()
        room: Dict[resources.Resource, int] = {
            "heap": host,
            "mapped": host,
            "pinned": host,
            "resident": host,
            "thread": _MAX_THREADS,
        }
        room["fd"] = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], _MAX_DESCRIPTORS)
        room["device"] = (self._device and self._device.free()) or host
        return room

    def living(self) -> Dict[int, Process]:
        """Returns the processes that are alive, by slot."""
        alive = self.counters.living()
        self._threads = {slot: procfs.threads(process.pid) for slot, process in alive.items()}
        for slot, process in alive.items():
            if not self._threads[slot]:
                self.counters.mark_ended(slot, process.pid)  # It was killed before it could say so.
        return {slot: process for slot, process in alive.items() if self._threads[slot]}

    def take(self, x: float, seconds: float, floors: Optional[Dict[resources.Resource, int]] = None) -> None:
        """Adds a sample. `floors` are the lowest levels since the last one, where those are known."""
        living = self.living()
        self.seen_ns.update(dict.fromkeys(living, int(time.monotonic() * 1e9)))
        processes = list(living.values())
        pids = [process.pid for process in processes]
        each = [process.levels() for process in processes]
        self.counted = {name: sum(levels[name] for levels in each) for name in COUNTED}
        self.levels = dict(self.counted)
        self.x.append(x)
        self.seconds.append(seconds)
        for name, level in self.levels.items():
            self.ledger[name].append(min(level, floors[name]) if floors else level)
        weight = self._weights[x] = self._read_processes(processes)
        explained = self.counted["heap"] + self.counted["mapped"] + self.counted["pinned"]
        readings: Dict[resources.Resource, Optional[int]] = {
            "fd": len(self.files),
            "thread": sum(self._threads.values()),
            "resident": weight.held - explained - sum(p.own_heap for p in processes) if weight else None,
        }
        if self._device:
            readings["device"] = self._device.used(pids)
        for name, reading in readings.items():
            self.gauge[name].append(reading)
            self.levels[name] = max(self.levels.get(name, 0), reading or 0)
        self.levels["resident"] = readings["resident"] or 0

    def _read_processes(self, processes: List[Process]) -> Optional[Weight]:
        """Reads their descriptors, and returns their weight unless none of them has one."""
        keyed = {(p.serial, p.pid): p for p in processes}  # An exec may clear a slot at any moment.
        self._open_files = {key: self._open_files.get(key) or OpenFiles(key[1]) for key in keyed}
        self.files, weights = [], []
        seen: Set[int] = set()
        for (serial, pid), process in keyed.items():
            files = self._open_files[serial, pid].read()
            weight = self.resident.now(process, files, seen)
            self.histories[serial].add(files, weight)
            self.files += files
            weights += [weight] if weight else []
        return Weight(*map(sum, zip(*weights))) if weights else None

    def _reported_pools(self) -> List[Dict[str, object]]:
        """Returns the levels of the pools that report through leakmatrix.h, summed over the tree."""
        live: Dict[Tuple[str, int, int], int] = collections.Counter()
        for process in self.counters.living().values():
            for pool in process.pool[: process.pools]:
                live[text(pool.name), pool.resource, pool.backing] += pool.bytes
        return [
            {"name": name, "resource": RESOURCES[kind], "backing": RESOURCES[backing], "live": level}
            for (name, kind, backing), level in live.items()
        ]

    def add_pools(self, report: bytes) -> None:
        """Adds to the last sample the frameworks' pools, as the paused process read them, and C pools."""
        self.pools.add([*json.loads(report or b"[]"), *self._reported_pools()], self.counted)
        for name in COUNTED:
            self.levels[name] += self.pools.correction(name)

    def weigh(self, pid: int) -> None:
        """Adds what the counters missed in the paused process: heap by malloc's word, and other mappings."""
        header = self.counters.header
        root = next((process for process in self.counters.living().values() if process.pid == pid), None)
        heap = mapped = None
        if root and not root.traits & OTHER_ALLOCATOR:
            counted, resident = root.levels(), self.gauge["resident"]
            heap = header.malloc_used - counted["heap"] - root.own_heap
            mapped = self._mapped_beyond(pid, header.malloc_system + root.own_bytes + counted["mapped"])
            if resident[-1] is not None:  # All of malloc's memory is explained, even its holes.
                self.levels["resident"] = resident[-1] = resident[-1] - (
                    header.malloc_system - counted["heap"] - root.own_heap
                )
        readings: Dict[resources.Resource, Optional[int]] = {"heap": heap, "mapped": mapped}
        for name, reading in readings.items():
            self.gauge[name].append(reading)
            self.levels[name] += reading or 0

    def _mapped_beyond(self, pid: int, known: int) -> int:
        """The map is long, and so is read only when its totals have changed by more than is known."""
        totals = procfs.read(f"/proc/{pid}/statm").split()[::5]
        size_and_data = [int(pages) * procfs.PAGE - known for pages in totals]
        if size_and_data != self._mapped[0]:
            spans = re.findall(r"^(\w+)-(\w+) (?!---)", procfs.read(f"/proc/{pid}/maps"), re.MULTILINE)
            self._mapped = size_and_data, sum(int(end, 16) - int(start, 16) for start, end in spans) - known
        return self._mapped[1]

    def save_maps(self) -> None:
        for slot, process in self.living().items():
            self.maps[slot] = procfs.read(f"/proc/{process.pid}/maps") or self.maps.get(slot, "")

    def load_maps_left_at_exit(self) -> None:
        for slot in range(len(self.counters.processes())):
            left = notes.map_at_exit(self.counters, slot)
            if left:
                self.maps[slot] = left

    def stacks(self, sites: List[Site]) -> List[List[samples.Frame]]:
        """A site's addresses are read with the last map before its library could have been unloaded."""
        unloads = {
            slot: notes.maps_before_unloads(self.counters, slot) for slot in {s.process for s in sites}
        }
        parse = functools.lru_cache(maxsize=None)(procfs.parse_map)
        found = []
        for site in sites:
            index, last = self.counters.index_of(site), self.maps.get(site.process, "")
            memory_map = next((saved for count, saved in unloads[site.process] if index < count), last)
            found.append(symbols.frames(site.frames[: site.depth], parse(memory_map)))
        return found

    def recording(self) -> samples.Recording:
        """Returns what has been sampled so far."""
        weights = [self._weights.get(x) for x in self.x]
        return samples.Recording(
            series=samples.Series(
                x=self.x,
                seconds=self.seconds,
                ledger=self.ledger,
                gauge=self.gauge,
                held=[weight.held if weight else None for weight in weights],
                capacity=[weight.capacity if weight else None for weight in weights],
                pools=self.pools.series(),
            ),
            room=self.room,
            coverage=coverage(self.counters),
            libraries=libraries(list(self.maps.values())),
            out_of_memory=self.counters.out_of_memory(),
        )


def libraries(maps: List[str]) -> List[str]:
    """Returns the shared libraries in these memory maps."""
    return sorted(set(re.findall(r" r-xp \S+ \S+ \S+ +(/.*/lib[^/\n]*\.so[^/\n]*)$", "\n".join(maps), re.M)))
