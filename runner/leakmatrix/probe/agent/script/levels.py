"""Reads the probe's levels from inside a script, and keeps the agent's own memory out of them."""

import contextlib
import ctypes
import os
import time
from typing import Any, Iterator, List

from .. import collector

HEAP = 2
"""This is the heap's place among the probe's levels."""

_MAX_COLUMNS = 32
"""This leaves room for all of the probe's levels."""
_FREE_LIST_LENGTH = 100
"""Python keeps up to this many dead lists, dictionaries and floats for reuse."""


class Levels:
    def __init__(self, probe: Any) -> None:
        self._probe, self._levels = probe, (ctypes.c_int64 * _MAX_COLUMNS)()
        probe.leakmatrix_add_own_bytes.argtypes = [ctypes.c_int64]
        probe.leakmatrix_add_own_bytes.restype = ctypes.c_int64
        self.own_heap = 0
        """What the agent's windows hold, or have left behind."""
        self._own_resident = 0
        self._resident_before_own_work = 0
        self.own_work_ended_at = 0.0
        """The supervisor's readings from before this time may have a search's memory in them."""
        self.collections_before_loop = 0
        """A program that has turned its collector off may still call gc.collect() in its loop."""
        self.read()  # ctypes allocates when it first looks a function up.

    def read(self) -> List[int]:
        """Fills Python's free lists first, since their slow filling would look like growth."""
        spare = [([index], {"key": 0.5 * index}) for index in range(_FREE_LIST_LENGTH)]
        del spare
        self._probe.leakmatrix_levels(self._levels)
        levels: List[int] = self._levels[:]
        levels[HEAP] -= self.own_heap
        return levels

    def settled_heap(self) -> int:
        """Empties Python's free lists and caches first, or a later sample would, and read that as a fall.

        A search leaves some 60 kB of tuples in them. Garbage stays, since the search reports on it.
        """
        if collector.is_collecting() or collector.full_collections() > self.collections_before_loop:
            collector.garbage()
        collector.clear_type_cache()
        return self.read()[HEAP]

    def _resident(self) -> int:
        """Returns the anonymous memory of the process, without the probe's own."""
        with open("/proc/self/statm", "rb") as file:
            resident, shared = map(int, file.read().split()[1:3])
        return (resident - shared) * os.sysconf("SC_PAGE_SIZE") - int(self._probe.leakmatrix_add_own_bytes(0))

    def _set_own_resident(self, amount: int) -> None:
        self._probe.leakmatrix_add_own_bytes(amount - self._own_resident)
        self._own_resident = amount

    def allow_for_trimming(self) -> None:
        """Takes a new low for malloc giving back what a search freed, which any later free may cause."""
        if self._own_resident > 0:
            fall = max(0, self._resident_before_own_work - self._resident())
            self._set_own_resident(max(0, self._own_resident - fall))

    @contextlib.contextmanager
    def as_own(self) -> Iterator[int]:
        """Leaves what is taken or freed inside out of all later levels, and yields the program's heap.

        The megabytes that a search frees stay resident, in the malloc arena of each thread that ran one.
        """
        self._resident_before_own_work, heap = self._resident(), self.settled_heap()
        self._set_own_resident(0)  # A reading meanwhile is then too high, which hides no leak.
        yield heap
        self.own_heap += self.settled_heap() - heap
        self._set_own_resident(self._resident() - self._resident_before_own_work)
        self.own_work_ended_at = time.monotonic()
