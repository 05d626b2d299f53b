"""Follows what processes have open, and names the descriptors that are new."""

import collections
import contextlib
import itertools
import os
import re
from typing import Dict, Iterable, List, Optional

from . import procfs
from .procfs import OpenFile

_LINKS_REREAD = 64
"""A sample reads again at most this many links of a process, so that a leak of thousands stays cheap."""
_NEWEST = 16
"""A program's leak is named from this many of its highest descriptors. Any that is reported has more."""


def is_shared_memory(target: str) -> bool:
    return target.startswith(("/memfd:", "/dev/shm/"))


class OpenFiles:
    """Reads the descriptors of one process again and again."""

    def __init__(self, pid: int) -> None:
        self._folder = f"/proc/{pid}/fd"
        self._targets: Dict[str, str] = {}

    def read(self) -> List[OpenFile]:
        """Returns them in the order of their numbers. Only shared memory has its inode and size."""
        numbers = procfs.entries(self._folder)
        kept = set(numbers).intersection(itertools.islice(self._targets, _LINKS_REREAD, None))
        self._targets = {number: target for number, target in self._targets.items() if number in kept}
        files = []
        for number in sorted(numbers, key=int):
            path = f"{self._folder}/{number}"
            file = OpenFile("", 0, 0)
            with contextlib.suppress(OSError):
                target = self._targets[number] = self._targets.get(number) or os.readlink(path)
                file = OpenFile(target, 0, 0)
                if is_shared_memory(target):
                    status = os.stat(path)
                    file = OpenFile(target, status.st_ino, status.st_blocks * procfs.BLOCK)
            files.append(file)
        return files


def _names(files: Iterable[OpenFile]) -> "collections.Counter[str]":
    return collections.Counter(re.sub(r":\[\d+\]$| \(deleted\)$", "", f.target) for f in files if f.target)


def _pattern(names: List[str]) -> str:
    """Returns the name, or what several have in common, such as /dev/shm/torch_* or /tmp/tmp*.png."""
    if len(set(names)) == 1:
        return names[0]
    endings = {os.path.splitext(name)[1] for name in names}
    start = re.sub(r"\d[\d_-]*$", "", os.path.commonprefix(names))  # noqa: RUF071
    return start + "*" + (endings.pop() if len(endings) == 1 and not start.endswith(tuple(endings)) else "")


def new_descriptor(before: Iterable[OpenFile], after: Iterable[OpenFile]) -> Optional[str]:
    """Returns what most of the descriptors that were opened in between point to."""
    kinds: Dict[str, List[str]] = {}
    for name in (_names(after) - _names(before)).elements():
        folder = re.match(r"/memfd:|/dev/shm/|/(?!dev/)[^/]+/|.*", name)
        kinds.setdefault(folder.group() if folder else name, []).append(name)
    return _pattern(max(kinds.values(), key=len)) if kinds else None


def newest_descriptor(files: List[OpenFile]) -> Optional[str]:
    """Returns what most of the highest descriptors point to. The kernel gives out the lowest free number."""
    return new_descriptor([], files[-_NEWEST:])
