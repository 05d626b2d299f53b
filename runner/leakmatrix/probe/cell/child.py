"""One process tree under watch: its output, its limits, and an end that leaves nothing behind."""

import contextlib
import ctypes
import os
import re
import resource
import select
import signal
import socket
import subprocess
import time
from typing import Dict, List, Optional

from . import procfs
from .messages import protocol, samples
from .output import Output

_PATROL_S = 0.05
_GRACE_S = 0.5
_HEARTBEAT_S = 1
_MAX_NEW_TASKS = 8192
_PARENT_DEATH_SIGNAL, _CHILD_SUBREAPER = 1, 36
_prctl = ctypes.CDLL(None).prctl


class RunnerGone(Exception):
    """The runner closed the supervisor's input, or died."""


def adopt_orphans() -> None:
    _prctl(_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants() -> None:
    deadline = time.monotonic() + 30  # a process stuck in the driver cannot be killed
    while time.monotonic() < deadline:
        pids = procfs.descendants()
        if not pids:
            return
        for pid in pids:
            with contextlib.suppress(OSError):
                if os.getpgid(pid) != os.getpgrp():
                    os.killpg(os.getpgid(pid), signal.SIGKILL)  # a whole group at once outruns fork
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        time.sleep(0.002)


def _reap(pid: int) -> bool:
    """Whether it was an adopted orphan that has ended."""
    with contextlib.suppress(ChildProcessError):
        return bool(os.waitpid(pid, os.WNOHANG)[0])
    return False


def _own_share(pid: int) -> int:
    """Slower than resident memory, but it counts a page that forked processes share only once."""
    found = re.search(r"^Pss_Anon:\s+(\d+) kB", procfs.read(f"/proc/{pid}/smaps_rollup"), re.MULTILINE)
    return int(found.group(1)) * 1024 if found else procfs.resident_bytes(pid)


def _prepare() -> None:
    os.setsid()
    _prctl(_PARENT_DEATH_SIGNAL, int(signal.SIGKILL), 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Forks that double outrun the patrol. This limit counts the user's other tasks too, and spares root.
    tasks = re.search(r"/(\d+)", procfs.read("/proc/loadavg"))
    soft, hard = resource.getrlimit(resource.RLIMIT_NPROC)
    if tasks and not 0 <= soft <= int(tasks.group(1)) + _MAX_NEW_TASKS:
        resource.setrlimit(resource.RLIMIT_NPROC, (int(tasks.group(1)) + _MAX_NEW_TASKS, hard))


class Child:
    def __init__(
        self, argv: List[str], env: Dict[str, str], cwd: str, limits: protocol.Limits, channel: bool = False
    ) -> None:
        self.stopped: Optional[samples.StopReason] = None
        self.channel, theirs = socket.socketpair()
        self._limits = limits
        self._output = Output(limits.allowed_errors)
        self._before = procfs.memory_kills(), procfs.refused_forks()
        self._received = b""
        if channel:
            env = dict(env, LEAKMATRIX_CHANNEL=str(theirs.fileno()))
        self.started = self._progressed = self._patrolled = self._reported = time.monotonic()
        with theirs:
            self._process = subprocess.Popen(
                argv,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()] if channel else [],
                preexec_fn=_prepare,
            )
        assert self._process.stdout
        self.pid = self._process.pid
        self._log = self._process.stdout.fileno()
        self._open = [self._log, self.channel.fileno()]

    @property
    def running(self) -> bool:
        return self.stopped is None and self._process.poll() is None

    def progress(self) -> None:
        self._progressed = time.monotonic()

    def send(self, message: bytes) -> None:
        self.progress()
        with contextlib.suppress(OSError):
            self.channel.send(message)

    def receive(self, seconds: float) -> Optional[bytes]:
        """The driver's next line; None if the time passes or the process ends first."""
        deadline = time.monotonic() + seconds
        while b"\n" not in self._received:
            left = deadline - time.monotonic()
            if left <= 0 or not self.running:
                return None
            self._pump(min(left, _PATROL_S if self._log in self._open else 0.0005))
        line, _, self._received = self._received.partition(b"\n")
        return line

    def _pump(self, seconds: float) -> bool:
        ready = select.select([0, *self._open], [], [], seconds)[0]
        for fd in ready:
            if fd == 0:  # the runner sends nothing while it waits for an answer
                raise RunnerGone
            try:
                chunk = os.read(fd, 1 << 20)
            except OSError:
                chunk = b""
            if not chunk:
                self._open.remove(fd)
            elif fd == self._log:
                self._output.add(chunk)
            else:
                self._received += chunk
        if time.monotonic() - self._patrolled > _PATROL_S:
            self.stopped = self.stopped or self._broken_limit()
            self._patrolled = time.monotonic()
        if time.monotonic() - self._reported > _HEARTBEAT_S:
            self._reported = time.monotonic()
            os.write(1, b"\n")  # tells the runner that the cell is at work
        return bool(ready)

    def _broken_limit(self) -> Optional[samples.StopReason]:
        pids = procfs.descendants()
        pids = [pid for pid in pids if pid == self.pid or not _reap(pid)]
        # Outside a container of its own, a cell shares the cgroup's count with others.
        refused = os.getpid() == 1 and procfs.refused_forks() > self._before[1]
        if refused or len(pids) > self._limits.processes:
            return "processes"
        if all(sum(map(weigh, pids)) > self._limits.memory for weigh in (procfs.resident_bytes, _own_share)):
            return "memory"
        if self._output.size > self._limits.output:
            return "output"
        return "timeout" if time.monotonic() - self._progressed > self._limits.timeout else None

    def finish(self, cut_short: bool = False) -> samples.Ending:
        """Waits for the end, removes what is left, and says how it went."""
        while self.running:
            self.receive(_PATROL_S)
        ended = time.monotonic()
        left: List[int] = []
        while not self.stopped:
            left = [pid for pid in procfs.descendants() if procfs.threads(pid)]
            if not left or time.monotonic() > ended + _GRACE_S:
                break
            self._pump(0.01)
        code = self._process.poll()
        kill_descendants()
        while self._log in self._open and self._pump(0):
            pass
        if code and procfs.memory_kills() > self._before[0]:
            self.stopped = "memory"
        self.channel.close()
        return samples.Ending(
            code=code,
            stopped=self.stopped,
            limit=getattr(self._limits, self.stopped or "", None),
            cut_short=cut_short,
            left_behind=len(left),
            seconds=ended - self.started,
            log=self._output.finish(),
            errors=self._output.errors,
        )
