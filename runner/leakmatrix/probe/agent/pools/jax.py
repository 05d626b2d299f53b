"""The pool that XLA keeps on each GPU for JAX."""

from typing import Any, Iterable, List, Optional, Tuple

from .adapter import Adapter, IsOwnFile, Level, Place, imported, own_place


def _gpu_clients() -> List[Any]:
    """Returns the backends that have started; `jax.devices()` would start them. On a CPU, JAX uses malloc."""
    backends = list(imported("jax._src.xla_bridge")._backends.values())
    return [client for client in backends if client.platform in ("gpu", "cuda")]


class Jax(Adapter):
    name, resource, module = "jax", "device", "jax"

    def read(self, jax: Any) -> Optional[Level]:
        devices = [device.memory_stats() for client in _gpu_clients() for device in client.local_devices()]
        devices = [
            stats for stats in devices if stats
        ]  # the `platform` allocator has no pool, and no counters
        if not devices:
            return None
        return {
            "live": sum(stats["bytes_in_use"] for stats in devices),
            "reserved": sum(stats.get("pool_bytes", 0) for stats in devices) or None,
            "limit": sum(stats.get("bytes_limit", 0) for stats in devices) or None,
        }

    def peak(self, jax: Any) -> Optional[int]:
        devices = [device.memory_stats() for client in _gpu_clients() for device in client.local_devices()]
        return sum(stats["peak_bytes_in_use"] for stats in devices if stats)

    def alive(self, jax: Any, is_own_file: IsOwnFile) -> Iterable[Tuple[Optional[Place], int]]:
        """JAX keeps the stack that made each array, whether or not it is asked to."""
        for client in _gpu_clients():
            for array in client.live_arrays():
                if array.traceback is not None:
                    stack = ((frame.file_name, frame.line_num) for frame in array.traceback.frames)
                    yield own_place(stack, is_own_file), array.nbytes
