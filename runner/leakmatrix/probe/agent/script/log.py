"""Writes one process's log: a line of JSON for each entry, of the kinds that cell/scripts.py lists."""

import json
import os
import time
from time import sleep as _sleep  # gevent replaces time.sleep with one that runs other tasks.
from typing import Any

_TIMEOUT_S = 10
"""The supervisor looks at the logs every 50 ms, so one that is silent for this long has gone."""


class Log:
    def __init__(self, folder: str) -> None:
        """A process that calls exec keeps its pid, so the name has the time too."""
        self.pid = os.getpid()
        self._path = os.path.join(folder, f"{self.pid}-{int(time.monotonic() * 1e6)}.log")

    def write(self, kind: str, **fields: Any) -> None:
        """The file is not kept open, because a program may count or close its descriptors."""
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, json.dumps([kind, fields]).encode() + b"\n")
        finally:
            os.close(descriptor)

    def write_and_wait(self, kind: str, **fields: Any) -> None:
        """Returns once the supervisor has acted on the entry, which it shows by making a folder."""
        self.write(kind, **fields)
        deadline = time.monotonic() + _TIMEOUT_S
        while not os.path.exists(self._path + ".seen") and time.monotonic() < deadline:
            _sleep(0.0005)
        os.rmdir(self._path + ".seen")
