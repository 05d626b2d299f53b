"""Asks NVML how much GPU memory the case's processes hold."""

import ctypes
from typing import Any, Dict, List, Optional, Set

from . import procfs

_UNAVAILABLE = (1 << 64) - 1
_MAX_PROCESSES = 512
"""No GPU has the memory for more contexts than this."""
# These are the versions of the call, with their records' lengths in 64-bit words.
# Every record starts with pid and bytes.
_PROCESS_CALLS = (("_v3", 3), ("_v2", 3), ("", 2))


class DeviceGauge:
    """Create it before the case starts, so that it knows who else is on the GPU."""

    def __init__(self, uuid: str) -> None:
        self._nvml: Any = None
        self._device = ctypes.c_void_p()
        try:
            nvml = ctypes.CDLL("libnvidia-ml.so.1")
        except OSError:
            return
        if not nvml.nvmlInit_v2() and not nvml.nvmlDeviceGetHandleByUUID(
            uuid.encode(), ctypes.byref(self._device)
        ):
            self._nvml = nvml

    def reset(self) -> None:
        self._strangers = set(self._processes() or {})
        self._ours: Set[int] = set()

    def _memory(self) -> Optional[List[int]]:
        total_free_used = (ctypes.c_uint64 * 3)()
        failed = not self._nvml or self._nvml.nvmlDeviceGetMemoryInfo(self._device, total_free_used)
        return None if failed else list(total_free_used)

    def _processes(self) -> Optional[Dict[int, int]]:
        for suffix, words in _PROCESS_CALLS:
            call = getattr(self._nvml, "nvmlDeviceGetComputeRunningProcesses" + suffix, None)
            if call:
                count, records = ctypes.c_uint(_MAX_PROCESSES), (ctypes.c_uint64 * words * _MAX_PROCESSES)()
                if call(self._device, ctypes.byref(count), records):
                    return None
                return {record[0] & 0xFFFFFFFF: record[1] for record in records[: count.value]}
        return None

    def free(self) -> Optional[int]:
        memory = self._memory()
        return memory[1] if memory else None

    def used(self, pids: List[int]) -> Optional[int]:
        """Returns the bytes that these processes hold, or None if that cannot be told from others'."""
        listed = self._processes()
        # Before Thor, a Jetson has no NVML or one that lists no process. Its kernel gives the total.
        total = None if listed else procfs.meminfo("NvMapMemUsed")
        if total or listed is None:
            return total or None
        ours = set(pids) & set(listed)
        if not ours and (self._ours & set(listed) or self._uses_gpu(pids)):
            # Older drivers give the host's pids. If just one is new, that is the case.
            new = set(listed) - self._strangers
            ours = self._ours = self._ours or (new if len(new) == 1 else set())
            if not ours and listed:
                return None
        elif not ours:
            return 0
        amounts = [listed.get(pid, 0) for pid in ours]
        if amounts and all(0 < amount < _UNAVAILABLE for amount in amounts):
            return sum(amounts)
        memory = self._memory()
        return memory[2] if memory and set(listed) <= ours else None

    @staticmethod
    def _uses_gpu(pids: List[int]) -> bool:
        maps = "".join(procfs.read(f"/proc/{pid}/maps") for pid in pids)
        return "/dev/nvidia-uvm" in maps or "libdxcore" in maps
