"""Weighs the memory that a process really holds: anonymous, swapped out and shared."""

import os
import re
from typing import Callable, Dict, List, NamedTuple, Optional, Set

from . import notes, procfs
from .counters import SANITIZED, Process, SharedCounters
from .descriptors import is_shared_memory
from .procfs import OpenFile


class Weight(NamedTuple):
    held: int
    capacity: int
    """How much it could hold without asking for more: its private, writable addresses and its files."""


def _is_in_memory(path: str) -> bool:
    """Returns whether the file is on a tmpfs, where its mapped pages count as shared memory."""
    device = os.stat(path).st_dev
    mount = rf"^\S+ \S+ {os.major(device)}:{os.minor(device)} .* - tmpfs "
    return bool(re.search(mount, procfs.read("/proc/self/mountinfo"), re.MULTILINE))


def unmapped_bytes(files: List[OpenFile], read_map: Callable[[], str], seen: Set[int]) -> int:
    """Returns the size of open shared memory that is not mapped, since that is counted as resident pages."""
    sizes = {file.inode: file.size for file in files if is_shared_memory(file.target) and file.size}
    sizes = {inode: size for inode, size in sizes.items() if inode not in seen}
    seen.update(sizes)
    pattern = r"^(\w+)-(\w+) \S+ \S+ \S+ (\d+) +/(?:memfd:|dev/shm/)"
    for start, end, inode in re.findall(pattern, read_map() if sizes else "", re.MULTILINE):
        if int(inode) in sizes:
            sizes[int(inode)] -= int(end, 16) - int(start, 16)
    return sum(max(0, size) for size in sizes.values())


class ResidentGauge:
    """A process has no weight if the kernel does not give it, or a sanitizer holds its freed memory back."""

    def __init__(self, counters: SharedCounters) -> None:
        self._counters = counters
        self._counters_in_memory = _is_in_memory(counters.path)

    def _weight(self, process: Process, anonymous: int, shared: int, writable: int, files: int) -> Weight:
        if self._counters_in_memory:
            shared = max(0, shared - os.stat(self._counters.path).st_blocks * procfs.BLOCK)
        return Weight(anonymous + shared + files - process.own_bytes, writable + files - process.own_bytes)

    def now(self, process: Process, files: List[OpenFile], seen: Set[int]) -> Optional[Weight]:
        """`seen` has the inodes of the files that other processes have been charged for."""
        for _ in range(2):  # The probe may enlarge a table between the two readings.
            own_bytes = process.own_bytes
            status: Dict[str, int] = procfs.sizes(f"/proc/{process.pid}/status")
            if own_bytes == process.own_bytes:
                break
        if "RssAnon" not in status or process.traits & SANITIZED:
            return None
        unmapped = unmapped_bytes(files, lambda: procfs.read(f"/proc/{process.pid}/maps"), seen)
        anonymous = status["RssAnon"] + status.get("VmSwap", 0)
        return self._weight(process, anonymous, status.get("RssShmem", 0), status.get("VmData", 0), unmapped)

    def at_exit(self, process: Process, slot: int, files: List[OpenFile]) -> Optional[Weight]:
        if not process.anonymous_at_exit or process.traits & SANITIZED:
            return None
        unmapped = unmapped_bytes(files, lambda: notes.map_at_exit(self._counters, slot), set())
        return self._weight(
            process, process.anonymous_at_exit, process.shared_at_exit, process.writable_at_exit, unmapped
        )
