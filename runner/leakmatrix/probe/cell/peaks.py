"""Follows the peaks of a case's memory from a thread, while the supervisor drives the case."""

import json
import os
import threading
import time
from typing import Dict, List, Optional, Set

from . import procfs
from .counters import SharedCounters, text
from .device import DeviceGauge
from .messages import results
from .sampler import libraries
from .tree_memory import TreeMemory

_ANSWER_S = 0.0005
"""A process that has stopped to be weighed (native/weigh.c) is noticed within this time."""
_POLL_S, _MAX_BUSY_SHARE = 0.005, 0.2
"""The tree is weighed this often, unless that would take more than this share of a processor."""


class PeakWatch(threading.Thread):
    def __init__(
        self, counters: SharedCounters, device: Optional[DeviceGauge], root: int, pools: str
    ) -> None:
        """`pools` is the folder in which agent/pools/peaks.py keeps a file for each process."""
        super().__init__(daemon=True)
        self._counters, self._gauge, self._root, self._pools = counters, device, root, pools
        self._resident = TreeMemory()
        self._device: Optional[int] = None
        self._counted = 0
        self._lock, self._is_over = threading.Lock(), threading.Event()
        self._error: Optional[Exception] = None
        self._mapped_at: Dict[int, int] = {}
        self.libraries: Set[str] = set()

    def run(self) -> None:
        header, due = self._counters.header, 0.0
        try:
            while not self._is_over.wait(_ANSWER_S):
                asked, started = header.weighings_asked, time.monotonic()
                if asked > header.weighings_done or started > due:
                    self._weigh()
                    header.weighings_done = asked
                    due = started + max(_POLL_S, (time.monotonic() - started) / _MAX_BUSY_SHARE)
        except Exception as error:
            self._error, header.flags = error, 0

    def _weigh(self) -> None:
        with self._lock:
            probed = {process.pid: process for process in self._counters.living().values()}
            pids = list(dict.fromkeys([self._root, *procfs.descendants(self._root), *probed]))
            self._resident.read(pids, probed)
            self._note_libraries(pids)
            if self._gauge:
                used = self._gauge.used(pids)
                self._device = self._device if used is None else max(used, self._device or 0)
                self._counted = max(self._counted, sum(each.levels()["device"] for each in probed.values()))

    def _note_libraries(self, pids: List[int]) -> None:
        """A map is long, so it is read only when the size of the process's libraries has changed."""
        for pid in pids:
            size = procfs.sizes(f"/proc/{pid}/status").get("VmLib", len(self.libraries))
            if size != self._mapped_at.get(pid):
                self._mapped_at[pid] = size
                self.libraries.update(libraries([procfs.read(f"/proc/{pid}/maps")]))

    def _pool_peaks(self) -> Dict[str, int]:
        """A pool belongs to one process, so the highest of the processes' peaks stands for each name."""
        names = (name for name in procfs.entries(self._pools) if name.endswith(".json"))
        found = [
            item
            for name in names
            for item in json.loads(procfs.read(os.path.join(self._pools, name))).items()
        ]
        for process in self._counters.processes():
            found += [(text(pool.name), pool.peak) for pool in process.pool[: process.pools]]
        return dict(sorted(found))

    def so_far(self, steps: Optional[int], agent_bytes: int = 0) -> results.PeakLevels:
        """Where NVML cannot tell the case's memory from others', the ledger's count stands in."""
        self._weigh()
        if self._error:
            raise self._error
        return results.PeakLevels(
            steps=steps,
            device=self._device or self._counted or self._device,
            resident=max(0, self._resident.peak - agent_bytes) or None,
            pools=self._pool_peaks(),
        )

    def stop(self) -> None:
        self._is_over.set()
        self.join()
