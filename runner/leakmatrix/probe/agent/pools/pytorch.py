"""PyTorch's caching allocators for GPU memory and pinned memory."""

import re
from typing import Any, Iterable, Optional, Tuple

from .adapter import Adapter, IsOwnFile, Level, Place, Unreadable, own_place

_PINNED_COUNTER_SINCE = (2, 13)
"""In earlier releases the count of live pinned bytes does not fall when a block is given back."""


def _is_started(torch: Any) -> bool:
    return hasattr(torch, "cuda") and bool(torch.cuda.is_initialized())


def _snapshot(torch: Any) -> Any:
    """To name frames, PyTorch looks at `torch._inductor`, and that look would import some 800 modules."""
    if "_inductor" in vars(torch):
        return torch.cuda.memory._snapshot()
    torch._inductor = None
    try:
        return torch.cuda.memory._snapshot()
    finally:
        if torch._inductor is None:
            del torch._inductor


class TorchDevice(Adapter):
    """The counters include expandable segments and the private pools of CUDA graphs."""

    name, resource, module = "torch", "device", "torch"

    def __init__(self) -> None:
        self._owns_history = False

    def read(self, torch: Any) -> Optional[Level]:
        if not _is_started(torch):
            return None
        cuda = torch.cuda
        backend = cuda.get_allocator_backend() if hasattr(cuda, "get_allocator_backend") else "native"
        if backend not in ("native", "cudaMallocAsync"):
            raise Unreadable(f"its allocator is {backend}")
        devices = [cuda.memory_stats_as_nested_dict(index) for index in range(cuda.device_count())]
        live, reserved = (
            sum(stats[counter]["all"]["current"] for stats in devices)
            for counter in ("allocated_bytes", "reserved_bytes")
        )
        if (
            backend == "cudaMallocAsync"
        ):  # the driver keeps the idle blocks, and the ledger does not count them
            return {"live": live}
        limit = None
        # Asking for the fraction selects the device, which is harmless only if that is in use already.
        if len(devices) == 1 and reserved and hasattr(cuda, "get_per_process_memory_fraction"):
            fraction = cuda.get_per_process_memory_fraction(0)
            limit = int(fraction * cuda.get_device_properties(0).total_memory) if fraction < 1 else None
        return {"live": live, "reserved": reserved, "limit": limit}

    def peak(self, torch: Any) -> Optional[int]:
        cuda = torch.cuda
        indexes = range(cuda.device_count() if _is_started(torch) else 0)
        return sum(cuda.memory_stats_as_nested_dict(i)["allocated_bytes"]["all"]["peak"] for i in indexes)

    def start_tracing(self, torch: Any, is_own_file: IsOwnFile) -> None:
        is_recording = getattr(torch._C, "_cuda_isHistoryEnabled", bool)
        if not is_recording():  # a history that the program records itself is read, and left as it is
            torch.cuda.memory._record_memory_history(enabled="state", context="state", stacks="python")
            self._owns_history = True

    def alive(self, torch: Any, is_own_file: IsOwnFile) -> Iterable[Tuple[Optional[Place], int]]:
        for segment in _snapshot(torch)["segments"]:
            for block in segment["blocks"]:
                if block["state"] == "active_allocated":
                    stack = ((frame["filename"], frame["line"]) for frame in block.get("frames", ()))
                    yield own_place(stack, is_own_file), block["size"]

    def stop_tracing(self, torch: Any) -> None:
        if self._owns_history:
            self._owns_history = False
            torch.cuda.memory._record_memory_history(enabled=None)


class TorchPinned(Adapter):
    name, resource, module = "torch", "pinned", "torch"

    def read(self, torch: Any) -> Optional[Level]:
        if not _is_started(torch):
            return None
        if not hasattr(torch.cuda, "host_memory_stats_as_nested_dict"):
            raise Unreadable("PyTorch has counters for it from 2.7")
        stats = torch.cuda.host_memory_stats_as_nested_dict()
        # In 2.9, `allocated_bytes` took over the meaning of `reserved_bytes`.
        reserved = stats.get("reserved_bytes", stats["allocated_bytes"])["current"]
        release = tuple(map(int, re.findall(r"\d+", torch.__version__)[:2]))
        live = stats["active_bytes"]["current"] if release >= _PINNED_COUNTER_SINCE else None
        return {"live": live, "reserved": reserved}
