"""Arrow's default memory pool. It does not say how much it has reserved, or who allocated a block."""

from typing import Any, Optional

from .adapter import Adapter, Level


class Arrow(Adapter):
    name, resource, module = "arrow", "heap", "pyarrow"

    def read(self, pyarrow: Any) -> Optional[Level]:
        # Arrow's own copies of mimalloc and jemalloc map their memory themselves.
        pool = pyarrow.default_memory_pool()
        return {
            "live": pool.bytes_allocated(),
            "backing": None if pool.backend_name == "system" else "mapped",
        }

    def peak(self, pyarrow: Any) -> Optional[int]:
        return int(pyarrow.default_memory_pool().max_memory())
