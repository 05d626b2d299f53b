"""Runs one process tree: it collects the output, enforces the limits, and leaves nothing behind."""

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
from typing import Dict, List, Optional, Sequence

from . import procfs
from .counters import SharedCounters, text
from .daemons import Daemons
from .messages import protocol, samples
from .output import Output

_LIMIT_CHECK_S = 0.05
"""A process cannot take a host's memory in this time."""
_EXIT_POLL_S = 0.0005
"""A process that has closed its output is about to end, and a timing round waits for that."""
_GRACE_S = 0.5
"""Helpers that end with their parent do so within this time."""
_HEARTBEAT_S = 1
"""The host allows many of these before it gives a cell up."""
_KILL_S = 30
"""A process that is stuck in the driver cannot be killed, so the attempt is given up after this."""
_MAX_NEW_TASKS = 8192
"""This is beyond any case's limit on processes, and below what would stall a host."""
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
_PARENT_DEATH_SIGNAL, _CHILD_SUBREAPER = 1, 36
_prctl = ctypes.CDLL(None).prctl


class RunnerGone(Exception):
    """The runner closed the supervisor's input, or died."""


def adopt_orphans() -> None:
    _prctl(_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants(spared: Sequence[int] = ()) -> None:
    deadline = time.monotonic() + _KILL_S
    while time.monotonic() < deadline:
        pids = procfs.descendants(without=spared)
        if not pids:
            return
        for pid in pids:
            with contextlib.suppress(OSError):
                if os.getpgid(pid) != os.getpgrp():
                    os.killpg(os.getpgid(pid), signal.SIGKILL)  # Killing a whole group outruns fork.
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)
        for pid in pids:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


def _own_share(pid: int) -> int:
    """This is slower than resident memory, but counts a page that forked processes share only once."""
    return procfs.sizes(f"/proc/{pid}/smaps_rollup").get("Pss_Anon") or procfs.resident_bytes(pid)


def _prepare() -> None:
    os.setsid()
    _prctl(_PARENT_DEATH_SIGNAL, int(signal.SIGKILL), 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Forks that double outrun the checks. This limit counts the user's other tasks too, and spares root.
    tasks = re.search(r"/(\d+)", procfs.read("/proc/loadavg"))
    soft, hard = resource.getrlimit(resource.RLIMIT_NPROC)
    if tasks and not 0 <= soft <= int(tasks.group(1)) + _MAX_NEW_TASKS:
        resource.setrlimit(resource.RLIMIT_NPROC, (int(tasks.group(1)) + _MAX_NEW_TASKS, hard))


class Child:
    def __init__(
        self,
        argv: List[str],
        env: Dict[str, str],
        cwd: str,
        limits: protocol.Limits,
        channel: bool = False,
        spared: Sequence[int] = (),
    ) -> None:
        """The `spared` processes belong to another child, so this one neither counts nor ends them."""
        self._spared = spared
        self.stopped: Optional[samples.StopReason] = None
        self.channel, theirs = socket.socketpair()
        self._limits = limits
        self._output = Output(limits.allowed_errors)
        self._before = procfs.memory_kills(), procfs.refused_forks()
        self._received = b""
        self._counters: Optional[SharedCounters] = None
        self._daemon_seconds: Optional[float] = None
        self._daemons: Optional[Daemons] = None
        if channel:
            env = dict(env, LEAKMATRIX_CHANNEL=str(theirs.fileno()))
        self.started = self._progressed = self._checked = self._reported = time.monotonic()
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

    def follow(self, counters: SharedCounters, daemon_seconds: Optional[float] = None) -> None:
        """Adds crashes inside the tree to the ending.

        With `daemon_seconds`, even 0, the tree counts as running while what it left behind is at work.
        """
        self._counters, self._daemon_seconds = counters, daemon_seconds

    @property
    def running(self) -> bool:
        return self.stopped is None and (self._process.poll() is None or self._has_daemons())

    def _has_daemons(self) -> bool:
        if self._process.returncode or not self._counters or self._daemon_seconds is None:
            return False
        self._daemons = self._daemons or Daemons(self._counters, self.pid, self._daemon_seconds)
        self.progress()
        return self._daemons.are_worth_watching([pid for pid in self._descendants() if procfs.threads(pid)])

    def _descendants(self) -> List[int]:
        pids = procfs.descendants(without=self._spared)
        return [pid for pid in pids if pid == self.pid or not self._reap(pid)]

    def _reap(self, pid: int) -> bool:
        """Returns whether it was an adopted orphan that has ended. Nobody else would see its crash."""
        name = procfs.read(f"/proc/{pid}/comm").strip() if self._counters else ""
        try:
            ended, status = os.waitpid(pid, os.WNOHANG)
        except ChildProcessError:
            return False
        header = self._counters and self._counters.header
        if ended and header and not header.crash_signal and os.WTERMSIG(status) in _CRASHES:
            header.crash_signal, header.crash_name = os.WTERMSIG(status), os.fsencode(name)
        return bool(ended)

    def _crash(self) -> Optional[samples.Crash]:
        header = self._counters and self._counters.header
        if not header or not header.crash_signal:
            return None
        return samples.Crash(program=text(header.crash_name), signal=header.crash_signal)

    def progress(self) -> None:
        self._progressed = time.monotonic()

    def send(self, message: bytes) -> None:
        self.progress()
        with contextlib.suppress(OSError):
            self.channel.send(message)

    def receive(self, seconds: float) -> Optional[bytes]:
        """Returns the driver's next line, or None if the time passes or the process ends first."""
        deadline = time.monotonic() + seconds
        while b"\n" not in self._received:
            left = deadline - time.monotonic()
            if left <= 0 or not self.running:
                return None
            is_ending = self._log not in self._open and not self._daemons
            self._pump(min(left, _EXIT_POLL_S if is_ending else _LIMIT_CHECK_S))
        line, _, self._received = self._received.partition(b"\n")
        return line

    def _pump(self, seconds: float) -> bool:
        # The limits are checked before the wait, while the case runs, and not in its pause for a sample.
        if time.monotonic() - self._checked > _LIMIT_CHECK_S:
            self.stopped = self.stopped or self._broken_limit()
            self._checked = time.monotonic()
        ready = select.select([0, *self._open], [], [], seconds)[0]
        for fd in ready:
            if fd == 0:  # The host sends nothing while it waits for an answer.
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
        if time.monotonic() - self._reported > _HEARTBEAT_S:
            self._reported = time.monotonic()
            os.write(1, b"\n")  # This tells the host that the cell is at work.
        return bool(ready)

    def _broken_limit(self) -> Optional[samples.StopReason]:
        pids = self._descendants()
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
            self.receive(_LIMIT_CHECK_S)
        ended = time.monotonic()
        left: List[int] = []
        while not self.stopped:
            left = [pid for pid in self._descendants() if procfs.threads(pid)]
            if not left or time.monotonic() > ended + _GRACE_S:
                break
            self._pump(0.01)
        code = self._process.poll()
        kill_descendants(self._spared)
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
            left_working=bool(left and self._daemons and self._daemons.still_working),
            crash=self._crash(),
            seconds=(self._daemons.activity.worked_at if self._daemons and left else ended) - self.started,
            log=self._output.finish(),
            errors=self._output.errors,
        )
