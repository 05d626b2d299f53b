"""Finds the most resident memory that a process tree has held at once."""

from typing import Dict, List, NamedTuple, Optional, Set, Tuple

from . import procfs
from .counters import Process
from .descriptors import OpenFiles
from .resident import unmapped_bytes


class _Reading(NamedTuple):
    resident: int
    high: int
    """The kernel's high-water mark of `resident`, which misses no spike."""
    of_files: int
    shared: int
    swapped: int
    is_fork: bool


def _read(pid: int, process: Optional[Process]) -> Optional[_Reading]:
    """Returns None for a process that has ended, or that has its parent's memory on loan from vfork."""
    is_fork = procfs.is_fork(pid)
    status = procfs.sizes(f"/proc/{pid}/status")
    if "VmRSS" not in status or (is_fork and not process):
        return None
    own = process.own_bytes if process else 0
    resident = status["VmRSS"]
    return _Reading(
        resident - own,
        status.get("VmHWM", resident) - own,
        status.get("RssFile", 0),
        status.get("RssShmem", 0),
        status.get("VmSwap", 0),
        is_fork,
    )


def _own_share(pid: int, process: Optional[Process], reading: _Reading) -> int:
    """Returns the memory that no file backs, with each page divided among the processes that share it."""
    rollup = procfs.sizes(f"/proc/{pid}/smaps_rollup")
    if "Pss_Anon" in rollup:  # Linux has it from 5.3.
        share = rollup["Pss_Anon"] + rollup["Pss_Shmem"] + rollup.get("SwapPss", 0)
    elif "Pss" in rollup:
        share = min(rollup["Pss"], rollup["Anonymous"] + reading.shared)
    else:
        return reading.resident - reading.of_files
    return max(0, share - (process.own_bytes if process else 0))


class TreeMemory:
    """Pages that processes share count once. So do libraries: those of the process that maps the most."""

    def __init__(self) -> None:
        self.peak = 0
        self._last: Dict[int, Tuple[int, int]] = {}
        """Each process's share of the tree's memory and its high-water mark, at the last reading."""
        self._open_files: Dict[int, OpenFiles] = {}

    def read(self, pids: List[int], probed: Dict[int, Process]) -> None:
        """`probed` has the counters of those that carry the probe, whose own memory is left out."""
        readings = {pid: reading for pid in pids for reading in [_read(pid, probed.get(pid))] if reading}
        self.peak = max([self.peak, *(reading.high for reading in readings.values())])
        shares = self._shares(readings, probed)
        if not shares:
            return
        common = max(reading.of_files for reading in readings.values())
        self.peak = max(self.peak, common + sum(shares.values()) + self._unmapped(list(shares)))
        # A spike since the last reading stood on at least what the others held both then and now.
        least = {pid: min(share, self._last.get(pid, (0, 0))[0]) for pid, share in shares.items()}
        beneath = common + sum(least.values())
        for pid, reading in readings.items():
            if reading.high > self._last.get(pid, (0, 0))[1]:
                spike = shares[pid] + reading.high - reading.resident
                self.peak = max(self.peak, beneath - least[pid] + spike)
        self._last = {pid: (shares[pid], reading.high) for pid, reading in readings.items()}

    @staticmethod
    def _shares(readings: Dict[int, _Reading], probed: Dict[int, Process]) -> Dict[int, int]:
        """Returns nothing if a process gave up its pages meanwhile, since they would count twice."""
        shares = {pid: each.resident - each.of_files + each.swapped for pid, each in readings.items()}
        may_overlap = any(each.is_fork for each in readings.values())
        if len(readings) < 2 or not (may_overlap or sum(each.shared > 0 for each in readings.values()) > 1):
            return shares
        shares = {pid: _own_share(pid, probed.get(pid), each) for pid, each in readings.items()}
        for pid, before in readings.items():
            after = _read(pid, probed.get(pid))
            if not after or after.is_fork != before.is_fork:
                return {}
        return shares

    def _unmapped(self, pids: List[int]) -> int:
        """Returns the size of the shared memory that is open, but in no process's resident pages."""
        self._open_files = {pid: self._open_files.get(pid) or OpenFiles(pid) for pid in pids}
        files = [file for reader in self._open_files.values() for file in reader.read()]
        seen: Set[int] = set()
        return unmapped_bytes(files, lambda: "".join(procfs.read(f"/proc/{pid}/maps") for pid in pids), seen)
