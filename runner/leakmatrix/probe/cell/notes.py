"""Reads the files that native/notes.c leaves beside the shared counters."""

import re
from typing import List, Tuple

from . import procfs
from .counters import SharedCounters
from .procfs import OpenFile


def map_at_exit(counters: SharedCounters, slot: int) -> str:
    return procfs.read(f"{counters.path}.{slot}.maps")


def files_at_exit(counters: SharedCounters, slot: int) -> List[OpenFile]:
    """Returns what the process had open, in the order of the descriptors' numbers."""
    lines = re.findall(r"^(\d+) (\d+) (.*)$", procfs.read(f"{counters.path}.{slot}.fds"), re.MULTILINE)
    return [OpenFile(target, int(inode), int(blocks) * procfs.BLOCK) for blocks, inode, target in lines]


def maps_before_unloads(counters: SharedCounters, slot: int) -> List[Tuple[int, str]]:
    """Returns the memory map before each dlclose, after the number of sites that there were by then.

    A process that is ending may still be writing its last map, which is then left out.
    """
    parts = re.split(r"^sites (\d+)\n", procfs.read(f"{counters.path}.{slot}.unloads"), flags=re.MULTILINE)
    return [
        (int(count), saved) for count, saved in zip(parts[1::2], parts[2::2]) if saved.endswith("\nend\n")
    ]
