"""Takes samples of a process tree from outside, so that sampling costs the case no memory."""

import collections
import json
import os
import re
import resource
import time
from typing import Dict, List, Optional, Tuple

from . import procfs, symbols
from .counters import COUNTED, Process, SharedCounters, Site
from .device import DeviceGauge
from .messages import resources, samples
from .pools import PoolTable

_MAX_THREADS = 2048


class Sampler:
    def __init__(self, counters: SharedCounters, device: Optional[DeviceGauge]) -> None:
        self.counters = counters
        self.x: List[float] = []
        self.seconds: List[float] = []
        self.ledger: Dict[resources.Resource, List[int]] = {name: [] for name in COUNTED}
        self.gauge: Dict[resources.Resource, List[Optional[int]]] = collections.defaultdict(list)
        self.levels: Dict[resources.Resource, int] = {}
        self.counted: Dict[resources.Resource, int] = {}
        """The ledger's part of `levels`."""
        self.maps: Dict[int, str] = {}
        self.seen_ns: Dict[int, int] = {}
        self.pools = PoolTable()
        self._device = device
        self._threads: Dict[int, int] = {}
        self._mapped: Tuple[List[int], int] = ([], 0)
        if device:
            device.reset()
        self.room = self.free_room()

    def free_room(self) -> Dict[resources.Resource, int]:
        """How much of each resource that can run out is left."""
        host = procfs.available_memory()
        room: Dict[resources.Resource, int] = {
            "heap": host,
            "mapped": host,
            "pinned": host,
            "thread": _MAX_THREADS,
        }
        room["fd"] = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 1 << 16)
        room["device"] = (self._device and self._device.free()) or host
        return room

    def living(self) -> Dict[int, Process]:
        """The processes that are alive, by slot."""
        alive = {slot: process for slot, process in enumerate(self.counters.processes()) if process.alive}
        self._threads = {process.pid: procfs.threads(process.pid) for process in alive.values()}
        for process in alive.values():
            if process.pid and self._threads.get(process.pid) == 0:
                process.alive = 0  # it was killed before it could say so
        return {slot: process for slot, process in alive.items() if process.alive}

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
        readings: Dict[resources.Resource, Optional[int]] = {
            "fd": sum(len(procfs.entries(f"/proc/{pid}/fd")) for pid in pids),
            "thread": sum(self._threads.values()),
        }
        if self._device:
            readings["device"] = self._device.used(pids)
        for name, reading in readings.items():
            self.gauge[name].append(reading)
            self.levels[name] = max(self.levels.get(name, 0), reading or 0)

    def add_pools(self, report: bytes) -> None:
        """Adds to the last sample what the paused process read from its frameworks' pools."""
        self.pools.add(json.loads(report or b"[]"), self.counted)
        for name in COUNTED:
            self.levels[name] += self.pools.correction(name)

    def weigh(self, pid: int) -> None:
        """Adds what the counters missed in the paused process: heap by malloc's word, and other mappings."""
        header = self.counters.header
        root = next((p for p in self.counters.processes() if p.alive and p.pid == pid), None)
        heap = mapped = None
        if root:
            counted = root.levels()
            heap = header.malloc_used - counted["heap"] - root.own_heap
            mapped = self._mapped_beyond(pid, header.malloc_system + root.own_bytes + counted["mapped"])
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
            path = f"{self.counters.path}.{slot:04d}"
            if os.path.exists(path):
                self.maps[slot] = procfs.read(path)
                os.unlink(path)

    def stacks(self, sites: List[Site]) -> List[List[samples.Frame]]:
        maps = {slot: procfs.parse_map(self.maps.get(slot, "")) for slot in {s.process for s in sites}}
        return [symbols.frames(site.frames[: site.depth], maps[site.process]) for site in sites]

    def recording(self) -> samples.Recording:
        """Returns what has been sampled so far."""
        return samples.Recording(
            series=samples.Series(
                x=self.x,
                seconds=self.seconds,
                ledger=self.ledger,
                gauge=self.gauge,
                pools=self.pools.series(),
            ),
            room=self.room,
            libraries=libraries(list(self.maps.values())),
            out_of_memory=self.counters.out_of_memory(),
        )


def libraries(maps: List[str]) -> List[str]:
    """The shared libraries in these memory maps."""
    return sorted(set(re.findall(r" r-xp \S+ \S+ \S+ +(/.*/lib[^/\n]*\.so[^/\n]*)$", "\n".join(maps), re.M)))


def commonest_descriptor(pids: List[int]) -> Optional[str]:
    """What most of these processes' descriptors point to, with numbers left out."""
    kinds: "collections.Counter[str]" = collections.Counter()
    for pid in pids:
        for fd in procfs.entries(f"/proc/{pid}/fd"):
            try:
                kinds[re.sub(r":\[\d+\]$", "", os.readlink(f"/proc/{pid}/fd/{fd}"))] += 1
            except OSError:
                continue
    return kinds.most_common(1)[0][0] if kinds else None
