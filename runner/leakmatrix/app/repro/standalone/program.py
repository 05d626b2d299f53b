"""Runs a command, and takes samples of its processes: when they ask for one, or as time passes."""

import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from typing import Any

from . import gauges
from .cell import procfs  # type: ignore[import-not-found]

_SET_CHILD_SUBREAPER = 36
_POLL_S = 0.01
"""Polling this often gives even a short program some samples."""
_POLLS_PER_DOUBLING = 100
"""Later polls are rarer, so that a long program has only some hundreds of samples."""
_CREDENTIALS = struct.Struct("3i")


class Run:
    def __init__(self) -> None:
        self.code = 0
        self.samples: list[dict[str, Any]] = []
        self.counts: dict[int, list[dict[str, int]]] = {}
        """For each field of counter.c's counts, this has its last values in each process."""


def stop() -> None:
    for pid in procfs.descendants():
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


class Launcher:
    def __init__(self, counter: str, has_gpu: bool) -> None:
        self._preload = " ".join(filter(None, [counter, os.environ.get("LD_PRELOAD")]))
        self._has_gpu = has_gpu
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans then stay in sight.

    def run(self, command: str, seconds: float = 0, max_turns: int = 0, poll: bool = False) -> Run:
        """The command is stopped after `seconds` or `max_turns`, unless they are 0."""
        print("$", command, file=sys.stderr, flush=True)
        run = Run()
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
            server.bind(os.path.join(folder, "socket"))
            server.listen()
            environment = dict(os.environ, REPRO_FOLDER=folder, LD_PRELOAD=self._preload)
            child = subprocess.Popen(command, shell=True, env=environment, stdin=subprocess.DEVNULL)
            started, next_poll, elapsed = time.monotonic(), 0.0, 0.0
            try:
                while child.poll() is None and not 0 < seconds < elapsed:
                    if select.select([server], [], [], _POLL_S)[0]:
                        run.samples.append(_answer(server, folder, only_sender=bool(max_turns)))
                        if 0 < max_turns < run.samples[-1].get("turns", 0):
                            break
                    elapsed = time.monotonic() - started
                    if poll and elapsed >= next_poll:
                        next_poll = elapsed + elapsed / _POLLS_PER_DOUBLING
                        sample = dict(gauges.read(procfs.descendants(), folder), seconds=elapsed)
                        run.samples.append(dict(sample, **(gauges.gpu_memory() if self._has_gpu else {})))
                run.code = child.returncode or 0
            finally:
                stop()
            paths = [os.path.join(folder, name) for name in os.listdir(folder) if name.isdigit()]
            for field in (gauges.LEVEL, gauges.PEAK, gauges.LATE_PEAK):
                run.counts[field] = [gauges.counts(path, field) for path in paths]
        return run


def _answer(server: socket.socket, folder: str, only_sender: bool) -> "dict[str, Any]":
    """Takes a sample while the process that asked for it waits."""
    with server.accept()[0] as connection, connection.makefile() as stream:
        sample = json.loads(stream.readline() or "{}")
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        pid = _CREDENTIALS.unpack(credentials)[0]
        return dict(sample, pid=pid, **gauges.read([pid] if only_sender else procfs.descendants(), folder))
