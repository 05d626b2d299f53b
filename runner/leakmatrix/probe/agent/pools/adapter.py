"""What the adapters of all pools have in common."""

import sys
from typing import Any, Callable, Dict, Iterable, Optional, Tuple

Place = Tuple[str, int]
"""A file and a line in it."""

IsOwnFile = Callable[[str], bool]

Level = Dict[str, Any]
"""Any of `live`, `reserved`, `limit` and `backing`, which model/pools.py describes."""


class Unreadable(Exception):
    """The pool is in use and cannot be read. The message says why."""


class Adapter:
    """Reads one pool. It is only called once the program has imported `module`."""

    name: str
    resource: str
    module: str

    def read(self, module: Any) -> Optional[Level]:
        """Returns None if the program has not started the pool. It must not start the pool or the GPU."""
        raise NotImplementedError

    def start_peak(self, module: Any) -> None:
        """Begins to keep a peak for a pool that keeps none itself."""

    def peak(self, module: Any) -> Optional[int]:
        """Returns the most live bytes so far, or None if the pool has not started or cannot tell."""
        return None

    def start_tracing(self, module: Any, is_own_file: IsOwnFile) -> None:
        """Makes the pool remember who allocates each block."""

    def alive(self, module: Any, is_own_file: IsOwnFile) -> Iterable[Tuple[Optional[Place], int]]:
        """Gives the user's line and the size of each live block. A pool that cannot tell gives nothing."""
        return ()

    def stop_tracing(self, module: Any) -> None:
        """Undoes `start_tracing`."""


def imported(name: str) -> Any:
    """Returns the module if the program has finished importing it, and otherwise None."""
    module = sys.modules.get(name)
    # This way, a module that is loaded lazily does not notice that it was looked at.
    names = object.__getattribute__(module, "__dict__") if isinstance(module, type(sys)) else {}
    is_lazy = type(module).__name__ == "_LazyModule"
    return None if not names or is_lazy or getattr(names.get("__spec__"), "_initializing", False) else module


def own_place(stack: Iterable[Place], is_own_file: IsOwnFile) -> Optional[Place]:
    """Returns the user's innermost line in a stack that is given from the inside out."""
    return next((place for place in stack if is_own_file(place[0])), None)
