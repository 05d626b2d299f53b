"""CuPy's pools of GPU memory and pinned memory.

CuPy's public counters start the driver, cover only the current GPU and leave pinned memory out. The pools'
own tables have none of these faults. They are private to Cython, so they are reached through the collector.
"""

import contextlib
import gc
import sys
import traceback
from typing import Any, Dict, Iterable, List, Optional, Tuple

from .adapter import Adapter, IsOwnFile, Level, Place, Unreadable, own_place

_UNKNOWN = "this version of CuPy is not known"


def _members(table: Any) -> List[Any]:
    return list(table.values() if isinstance(table, dict) else table)


def _device_pools(pool: Any) -> List[Any]:
    """Returns a MemoryPool's pool for each GPU, which are made at its first allocation."""
    for field in gc.get_referents(pool):
        if isinstance(field, (tuple, dict)) and all(hasattr(each, "used_bytes") for each in _members(field)):
            return _members(field)
    if None in gc.get_referents(pool):
        return []
    raise Unreadable(_UNKNOWN)


class CupyDevice(Adapter):
    name, resource, module = "cupy", "device", "cupy"

    def __init__(self) -> None:
        self._blocks: Dict[int, Tuple[Optional[Place], int]] = {}
        self._hook: Any = None
        self._peak = 0

    def read(self, cupy: Any) -> Optional[Level]:
        cuda, allocator = cupy.cuda, cupy.cuda.get_allocator()
        chosen: Any = getattr(allocator, "__self__", None)
        pools = _device_pools(cupy.get_default_memory_pool())
        if isinstance(chosen, cuda.MemoryPool):
            pools += _device_pools(chosen) if chosen is not cupy.get_default_memory_pool() else []
        elif type(chosen).__name__ == "MemoryAsyncPool":
            return {"live": chosen.used_bytes() + sum(pool.used_bytes() for pool in pools)}
        elif getattr(allocator, "__module__", None) != "cupy.cuda.memory":  # those go straight to the driver
            raise Unreadable("the program has given CuPy another allocator")
        if not pools:
            return None
        return {
            "live": sum(pool.used_bytes() for pool in pools),
            "reserved": sum(pool.total_bytes() for pool in pools),
            "limit": sum(pool.get_limit() for pool in pools) or None,
        }

    def start_peak(self, cupy: Any) -> None:
        """CuPy calls a hook only in the thread that entered it. Other threads' blocks are seen by polling."""

        def on_alloc(_: Any, **__: int) -> None:
            with contextlib.suppress(Exception):
                self.peak(cupy)

        type("Hook", (cupy.cuda.MemoryHook,), {"name": "peak", "malloc_postprocess": on_alloc})().__enter__()

    def peak(self, cupy: Any) -> Optional[int]:
        live = (self.read(cupy) or {}).get("live", 0)
        self._peak = max(self._peak, live)
        return self._peak

    def start_tracing(self, cupy: Any, is_own_file: IsOwnFile) -> None:
        """CuPy calls a hook only in the thread that entered it."""
        blocks = self._blocks

        def on_alloc(_: Any, mem_ptr: int, mem_size: int, **__: int) -> None:
            frames = traceback.walk_stack(sys._getframe(1))
            stack = ((frame.f_code.co_filename, line) for frame, line in frames)
            blocks[mem_ptr] = own_place(stack, is_own_file), mem_size

        def on_free(_: Any, mem_ptr: int, **__: int) -> None:
            blocks.pop(mem_ptr, None)

        members = {"name": __name__, "malloc_postprocess": on_alloc, "free_postprocess": on_free}
        self._hook = type("Hook", (cupy.cuda.MemoryHook,), members)()
        self._hook.__enter__()

    def alive(self, cupy: Any, is_own_file: IsOwnFile) -> Iterable[Tuple[Optional[Place], int]]:
        return list(self._blocks.values())

    def stop_tracing(self, cupy: Any) -> None:
        self._blocks.clear()
        self._hook.__exit__()


class CupyPinned(Adapter):
    name, resource, module = "cupy", "pinned", "cupy"

    def read(self, cupy: Any) -> Optional[Level]:
        pool = cupy.get_default_pinned_memory_pool()
        if hasattr(cupy.cuda.pinned_memory, "get_pinned_memory_allocator"):
            chosen = getattr(cupy.cuda.pinned_memory.get_pinned_memory_allocator(), "__self__", None)
            pool = chosen if isinstance(chosen, type(pool)) else pool
        # One table holds the blocks in use. The other holds a collection of free blocks for each size.
        tables = [field for field in gc.get_referents(pool) if isinstance(field, (dict, set))]
        if len(tables) != 2:
            raise Unreadable(_UNKNOWN)
        entries = [entry for table in tables for entry in _members(table)]
        live = sum(entry.size for entry in entries if hasattr(entry, "size"))
        idle = sum(block.size for entry in entries if not hasattr(entry, "size") for block in list(entry))
        return {"live": live, "reserved": live + idle} if entries else None
