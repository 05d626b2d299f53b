"""Reads what processes hold, from outside: /proc, nvidia-smi, and the counts of include/counter.c."""

import contextlib
import os
import shutil
import struct
import subprocess

from .cell import procfs  # type: ignore[import-not-found]

COUNTED = ("heap", "malloc", "mapped")
LEVEL, PEAK, LATE_PEAK = range(3)
_FIELDS = 4
"""These names describe the array of Count in counter.c."""
_LAYOUT = struct.Struct(f"{len(COUNTED) * _FIELDS}q")
_SHARED_MEMORY = ("/memfd:", "/dev/shm/")


def build_counter(folder: str, scratch: str) -> str:
    """Returns the library's path, which is empty if it cannot be built."""
    library, source = os.path.join(scratch, "counter.so"), os.path.join(folder, "counter.c")
    command = ["gcc", "-O1", "-shared", "-fPIC", "-fno-builtin", "-pthread", source, "-o", library, "-ldl"]
    return library if shutil.which("gcc") and not subprocess.call(command) else ""


def counts(path: str, field: int) -> "dict[str, int]":
    """Returns one field of each count in a process's file, or no counts if the process has no file."""
    try:
        with open(path, "rb") as file:
            return dict(zip(COUNTED, _LAYOUT.unpack(file.read())[field::_FIELDS]))  # noqa: B905
    except (OSError, struct.error):
        return {}


def _unmapped_shared_memory(pid: int, descriptors: "list[str]") -> "dict[int, int]":
    """Returns the size of each such file by its inode. One that is mapped is among the resident pages."""
    sizes = {}
    for path in (f"/proc/{pid}/fd/{number}" for number in descriptors):
        with contextlib.suppress(OSError):
            if os.readlink(path).startswith(_SHARED_MEMORY):
                status = os.stat(path)
                sizes[status.st_ino] = status.st_blocks * procfs.BLOCK
    lines = procfs.read(f"/proc/{pid}/maps").splitlines() if sizes else []
    mapped = {int(line.split()[4]) for line in lines if any(name in line for name in _SHARED_MEMORY)}
    return {inode: size for inode, size in sizes.items() if inode not in mapped}


def read(processes: "list[int]", folder: str) -> "dict[str, int]":
    """Returns the sums over the processes."""
    totals = {"writable": 0, "resident": 0, "fd": 0, "thread": 0}
    files = {}
    for pid in processes:
        status, descriptors = procfs.sizes(f"/proc/{pid}/status"), procfs.entries(f"/proc/{pid}/fd")
        totals["resident"] += sum(status.get(name, 0) for name in ("RssAnon", "RssShmem", "VmSwap"))
        totals["writable"] += status.get("VmData", 0)
        totals["fd"] += len(descriptors)
        totals["thread"] += procfs.threads(pid)
        files.update(_unmapped_shared_memory(pid, descriptors))
        for name, level in counts(os.path.join(folder, str(pid)), LEVEL).items():
            totals[name] = totals.get(name, 0) + level
    totals["resident"] += sum(files.values())
    return totals


def gpu_memory() -> "dict[str, int]":
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    try:
        return {"device": sum(map(int, subprocess.check_output(query).split())) << 20}
    except (OSError, ValueError, subprocess.CalledProcessError):
        return {}
