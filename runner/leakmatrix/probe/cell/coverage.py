"""Says which parts of a process tree the probe could not see into."""

import os
from typing import List

from . import procfs
from .counters import (
    HEAP_UNCOUNTED,
    NOTE_EXIT,
    OTHER_ALLOCATOR,
    PEAKS,
    SANITIZED,
    UNWATCHED,
    SharedCounters,
    text,
)
from .messages import samples

_SYSTEM_HELPERS = ("ldconfig", "ldconfig.real", "nvidia-modprobe", "uv")
"""ctypes runs ldconfig, the CUDA driver runs nvidia-modprobe, and uv starts a Python that is watched."""


def _unwatched(counters: SharedCounters) -> List[str]:
    """In a loop that the probe drives, a program that has ended holds nothing, and so does not matter."""
    header = counters.header
    is_program = header.flags & (PEAKS | NOTE_EXIT)
    started = header.unwatched[: min(header.unwatched_count, UNWATCHED)]
    paths = {text(program.path) for program in started if is_program or procfs.threads(program.pid)}
    return sorted(path for path in paths if os.path.basename(path) not in _SYSTEM_HELPERS)


def coverage(counters: SharedCounters) -> samples.Coverage:
    unusual = [process for process in counters.processes() if process.traits & OTHER_ALLOCATOR]

    def named(trait: int) -> List[str]:
        return sorted({text(process.name) for process in unusual if process.traits & trait})

    return samples.Coverage(
        unwatched=_unwatched(counters),
        other_allocators=named(OTHER_ALLOCATOR),
        uncounted=named(HEAP_UNCOUNTED),
        sanitized=named(SANITIZED),
        without_slot=counters.header.without_slot,
        uncounted_calls={text(call.name): call.count for call in counters.header.uncounted if call.count},
    )
