"""Runs a server's load, beside the server and without the probe."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from typing import Callable, Optional

from . import procfs
from .launcher import CannotRun, Launcher
from .output import Output, last_line

_POLL_S = 0.001
"""A timed batch lasts over a hundred times as long."""
_WRAPPER = '"$0" -c "$1" >"$2" 2>&1; echo $? >"$3"'
"""The server's Child reaps every process that has ended, so the load's status is passed in a file."""
_NOT_RUNNABLE = (126, 127)
"""A shell exits with these if it cannot run or find a command."""


class Load:
    def __init__(self, launcher: Launcher, command: str, sleep: Callable[[float], bool]) -> None:
        """`sleep` returns whether the server is still running."""
        self._launcher, self._command, self._sleep = launcher, command, sleep
        self._log, self._status = (os.path.join(launcher.scratch, name) for name in ("load", "load-status"))
        self.problem: Optional[str] = None
        """What went wrong with the last batch, unless that was the server's end."""
        self.output = ""

    def run(self, port: int, requests: int) -> Optional[float]:
        """Returns the seconds that the batch took, or None if it failed."""
        launcher, shell = self._launcher, shutil.which("sh") or "/bin/sh"
        command = self._command.replace("{port}", str(port)).replace("{iterations}", str(requests))
        for path in (self._log, self._status):
            open(path, "w").close()
        self.problem, self.output, started = None, "", time.monotonic()
        process = subprocess.Popen(
            [shell, "-c", _WRAPPER, shell, command, self._log, self._status],
            env=launcher.env,
            cwd=launcher.cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        while process.poll() is None and not self.problem and self._sleep(_POLL_S):
            if time.monotonic() - started > launcher.limits.timeout:
                self.problem = (
                    f"The server did not answer a load of {requests:,} requests within the timeout"
                    f" of {launcher.limits.timeout:g} s."
                )
            elif os.path.getsize(self._log) > launcher.limits.output:
                self.problem = "The load printed more output than the limit, and was stopped."
        seconds = time.monotonic() - started
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return seconds if self._has_succeeded() else None

    def _has_succeeded(self) -> bool:
        status = procfs.read(self._status).strip()
        if status == "0":
            return True
        output = Output([])
        with open(self._log, "rb") as file:
            for chunk in iter(lambda: file.read(1 << 20), b""):
                output.add(chunk)
        self.output = output.finish()
        said = last_line(self.output)
        if status and int(status) in _NOT_RUNNABLE:
            remedy = "Add its program to the case's `packages` or to the base image."
            raise CannotRun(f"The load cannot be run: {said}. {remedy}", self.output)
        if status:
            self.problem = f"The load exited with status {status}" + (f": {said}" if said else ".")
        return False
