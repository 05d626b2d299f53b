"""Collects the readings of memory pools into the columns of model/pools.py."""

import json
from typing import Any, Dict, List, Mapping, Tuple

from . import procfs

_COLUMNS = ("live", "reserved")
_PREALLOCATED = 0.9
"""JAX takes its whole limit at the start, less some rounding."""


def traced_lines(lines_path: str) -> List[Any]:
    """Returns the lines that agent/pools/reports.py saved at the end of a trace."""
    try:
        return list(json.loads(procfs.read(lines_path + ".pools")))
    except ValueError:  # No pool was traced, or the process died as it wrote.
        return []


class PoolTable:
    def __init__(self) -> None:
        self._pools: Dict[Tuple[str, str], Dict[str, Any]] = {}
        self._counted: List[Mapping[Any, int]] = []

    def add(self, levels: List[Dict[str, Any]], counted: Mapping[Any, int]) -> None:
        """Adds one sample: what agent/pools read, and the ledger's levels at that moment."""
        read = {(level["name"], level["resource"]): level for level in levels}
        for key, level in read.items():
            pool = self._pools.setdefault(key, {"name": key[0], "resource": key[1]})
            pool.update({name: level[name] for name in ("backing", "limit", "problem") if level.get(name)})
            for column in _COLUMNS:
                if level.get(column) is not None and column not in pool:
                    pool[column] = [0] * len(self._counted)  # it held nothing before the program started it
        for key, pool in self._pools.items():
            for column in pool.keys() & _COLUMNS:
                pool[column].append(read.get(key, {}).get(column))
        self._counted.append(counted)

    def correction(self, resource: str) -> int:
        """What to add to the driver's level of a resource, so that it rises as the program takes memory.

        Growth into a pool's idle blocks is added. A pool that takes its whole limit at once counts as empty.
        """
        total = 0
        for (_, kind), pool in self._pools.items():
            live, reserved = (pool.get(column, [0]) for column in _COLUMNS)
            if kind != resource or live[-1] is None or reserved[-1] is None:
                continue
            if "limit" in pool and next(filter(None, reserved), 0) > _PREALLOCATED * pool["limit"]:
                total += live[-1] - reserved[-1]
            elif "reserved" in pool or "backing" in pool:
                total += max(0, live[-1] - (live[0] or 0) - reserved[-1] + (reserved[0] or 0))
        return total

    def series(self) -> List[Any]:
        return [
            dict(pool, counted=[levels[resource] for levels in self._counted] if "reserved" in pool else [])
            for (_, resource), pool in self._pools.items()
        ]
