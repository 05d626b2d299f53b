"""Reads what /proc and the cgroup say about the case's processes. A process that is gone reads as empty."""

import os
import re
from typing import Dict, List, NamedTuple, Sequence

PAGE = os.sysconf("SC_PAGE_SIZE")
BLOCK = 512
"""This is the unit of st_blocks."""
_FORKED_WITHOUT_EXEC = 0x40
"""This is the kernel's PF_FORKNOEXEC."""
_HAS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")


class Mapping(NamedTuple):
    start: int
    end: int
    access: str
    offset: int
    path: str


class OpenFile(NamedTuple):
    target: str
    inode: int
    size: int


def read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""


def entries(path: str) -> List[str]:
    try:
        return sorted(os.listdir(path))
    except OSError:
        return []


def parse_map(text: str) -> List[Mapping]:
    mappings = []
    for line in text.splitlines():
        fields = line.split(None, 5)
        if len(fields) >= 5:
            start, end = fields[0].split("-")
            path = fields[5] if len(fields) > 5 else ""
            mappings.append(Mapping(int(start, 16), int(end, 16), fields[1], int(fields[2], 16), path))
    return mappings


def _status(pid: int) -> List[str]:
    """Returns the fields of stat that follow the name, starting with the state and the parent."""
    return read(f"/proc/{pid}/stat").rpartition(")")[2].split()


def parent(pid: int) -> int:
    return int([*_status(pid), "0", "0"][1])


def is_fork(pid: int) -> bool:
    """Returns whether a process has not called exec since it was forked."""
    status = _status(pid)
    return bool(status and int(status[6]) & _FORKED_WITHOUT_EXEC)


def context_switches(pid: int) -> int:
    """Returns how often a process's living threads have left a processor."""
    text = "".join(read(f"/proc/{pid}/task/{task}/status") for task in entries(f"/proc/{pid}/task"))
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", text)))


def threads(pid: int) -> int:
    """Returns how many threads a process has, or 0 once it has ended."""
    status = _status(pid)
    return int(status[17]) if status and (status[0] != "Z" or int(status[17]) > 1) else 0


def is_at_work(pid: int) -> bool:
    """Returns whether one of a process's threads runs, waits for a processor or waits for the disk."""
    states = (
        read(f"/proc/{pid}/task/{task}/stat").rpartition(") ")[2][:1] for task in entries(f"/proc/{pid}/task")
    )
    return any(state in ("R", "D") for state in states)


def sizes(path: str) -> Dict[str, int]:
    """Returns, in bytes, the fields of a file such as meminfo that are given in kB."""
    return {
        name: int(kib) * 1024 for name, kib in re.findall(r"^(\w+):\s+(\d+) kB", read(path), re.MULTILINE)
    }


def resident_bytes(pid: int) -> int:
    """Returns the resident memory that is not backed by a file."""
    pages = read(f"/proc/{pid}/statm").split()
    return (int(pages[1]) - int(pages[2])) * PAGE if pages else 0


def descendants(root: int = 0, without: Sequence[int] = ()) -> List[int]:
    """Returns every process below `root`, or else below this one, which adopts orphans.

    It leaves out the processes of `without`, and those below them.
    """
    children: Dict[int, List[int]] = {}
    if not _HAS_CHILDREN:
        for pid in map(int, filter(str.isdigit, entries("/proc"))):
            children.setdefault(parent(pid), []).append(pid)
    found = [root or os.getpid()]
    for pid in found:
        below = children.get(pid, [])
        for task in entries(f"/proc/{pid}/task") if _HAS_CHILDREN else []:
            below += map(int, read(f"/proc/{pid}/task/{task}/children").split())
        found += [child for child in below if child not in without]
    return found[1:]


def meminfo(name: str) -> int:
    return sizes("/proc/meminfo").get(name, 0)


def available_memory() -> int:
    """Returns the host's available memory, or the cgroup's limit if that is lower."""
    limits = read("/sys/fs/cgroup/memory.max"), read("/sys/fs/cgroup/memory/memory.limit_in_bytes")
    return min([meminfo("MemAvailable"), *(int(limit) for limit in limits if limit.strip().isdigit())])


def _event_count(name: str, *files: str) -> int:
    text = "".join(read("/sys/fs/cgroup/" + file) for file in files)
    found = re.search(rf"^{name} (\d+)", text, re.MULTILINE)
    return int(found.group(1)) if found else 0


def memory_kills() -> int:
    return _event_count("oom_kill", "memory.events", "memory/memory.oom_control")


def refused_forks() -> int:
    return _event_count("max", "pids.events", "pids/pids.events")
