"""Reads the memory pools of the frameworks that the program has imported, from inside its process.

Nothing here imports a framework, starts a GPU or raises an exception into the program.
"""

import contextlib
from typing import Any, Dict, List, Optional, Tuple

from .adapter import Adapter, IsOwnFile, Place, Unreadable, imported
from .arrow import Arrow
from .cupy import CupyDevice, CupyPinned
from .jax import Jax
from .pytorch import TorchDevice, TorchPinned

ADAPTERS: Tuple[Adapter, ...] = (
    TorchDevice(),
    TorchPinned(),
    CupyDevice(),
    CupyPinned(),
    Jax(),
    Arrow(),
)

_LINES_KEPT = 8
"""For each pool. The host names one line, and chooses it among these."""
_MAX_PROBLEM = 200
"""A framework's exception can hold a whole native stack."""


class _Trace:
    """Finds the lines that allocate from one pool."""

    def __init__(self, adapter: Adapter, is_own_file: IsOwnFile) -> None:
        self._adapter, self._module, self._is_own_file = adapter, imported(adapter.module), is_own_file
        self._early: Optional[Dict[Place, Tuple[int, int]]] = None
        adapter.start_tracing(self._module, is_own_file)

    def _alive(self) -> Dict[Place, Tuple[int, int]]:
        """Returns the bytes and the number of blocks that each line has alive."""
        totals: Dict[Place, Tuple[int, int]] = {}
        for place, size in self._adapter.alive(self._module, self._is_own_file):
            if place:
                held, blocks = totals.get(place, (0, 0))
                totals[place] = held + size, blocks + 1
        return totals

    def note_working_set(self) -> None:
        if self._early is None:
            self._early = {}  # If the next line fails, it is not tried at every reading.
            self._early = self._alive()

    def finish(self) -> List[Dict[str, Any]]:
        try:
            alive, early = self._alive(), self._early or {}
        finally:
            self._adapter.stop_tracing(self._module)
        lines: List[Dict[str, Any]] = []
        for (file, line), (held, blocks) in alive.items():
            held_early, blocks_early = early.get((file, line), (0, 0))
            amounts = {"alive": held, "gained": held - held_early, "more_blocks": blocks - blocks_early}
            lines.append(
                dict(amounts, name=self._adapter.name, resource=self._adapter.resource, file=file, line=line)
            )
        return sorted(lines, key=lambda line: -line["gained"])[:_LINES_KEPT]


_traces: List[_Trace] = []


def _read(adapter: Adapter) -> Optional[Dict[str, Any]]:
    try:
        module = imported(adapter.module)
        level = None if module is None else adapter.read(module)
    except Unreadable as error:
        level = {"problem": str(error)}
    except Exception as error:
        level = {"problem": f"reading it raised {error!r}"[:_MAX_PROBLEM]}
    return level and dict(level, name=adapter.name, resource=adapter.resource)


def read() -> List[Dict[str, Any]]:
    """Returns the level of each pool that the program has started, ready for JSON and for cell/pools.py.

    Each has `name`, `resource`, and either `problem` or some of `live`, `reserved`, `limit` and `backing`.
    """
    for trace in _traces:
        with contextlib.suppress(Exception):
            trace.note_working_set()
    return [level for level in map(_read, ADAPTERS) if level]


def start_tracing(is_own_file: IsOwnFile) -> None:
    """Makes the pools that are in use remember who allocates. Call it in the thread that runs the loop.

    What is alive at the next `read()` counts as the loop's working set, so let a step pass before that.
    """
    for adapter in () if _traces else ADAPTERS:
        if (_read(adapter) or {}).get("live"):
            with contextlib.suppress(Exception):  # the leak is then reported without its line
                _traces.append(_Trace(adapter, is_own_file))


def stop_tracing() -> List[Dict[str, Any]]:
    """Returns the user's lines that allocated what is still alive, ready for JSON.

    Each has the fields of PoolLine in model/pools.py, with `file` and `line` in place of `python_line`.
    """
    lines: List[Dict[str, Any]] = []
    while _traces:
        with contextlib.suppress(Exception):
            lines += _traces.pop().finish()
    return lines
