"""Finds TCP ports without connecting to any, so that no server sees a request that is not the load's."""

import contextlib
import os
import socket
from typing import Dict, List

from . import procfs

_LISTENING = "0A"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


def listening() -> Dict[str, int]:
    """Returns the port of each listening socket, by the name that a descriptor's link gives it."""
    tables = (procfs.read("/proc/net/" + name).splitlines()[1:] for name in ("tcp", "tcp6"))
    rows = (line.split() for table in tables for line in table if f" {_LISTENING} " in line)
    return {f"socket:[{row[9]}]": int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING}


def own_ports() -> List[int]:
    """Returns the ports on which the case's processes listen."""
    sockets, found = listening(), set()
    for pid in procfs.descendants():
        for descriptor in procfs.entries(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError, KeyError):
                found.add(sockets[os.readlink(f"/proc/{pid}/fd/{descriptor}")])
    return sorted(found)
