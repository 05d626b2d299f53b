"""Takes a user's server through its life: it starts, serves batches of load, goes quiet and stops."""

import contextlib
import os
import re
import signal
import time
from typing import Callable, List, Optional

from . import ports, procfs
from .child import Child
from .launcher import CannotRun, Launcher
from .load import Load
from .messages import samples
from .output import last_line

BATCH = 8
"""Batches are multiples of this, so that a load can share each among 2, 4 or 8 connections."""

_POLL_S = 0.002
_READY_POLL_S = 0.05
_REFUSING_S = 3
"""A server that listens may refuse requests while it loads. One that has been idle for this long is ready."""
_QUIET_POLLS = 3
"""A server that is seen idle this often in a row is not merely handing work from thread to thread."""
_START_UP_S = 30
"""A worker may still be importing PyTorch when another has answered the first requests."""
_BUSY_S, _ALWAYS_BUSY_S = 2, 0.05
"""The wait for quiet lasts this long. Once that has been in vain, the server evidently never rests."""
_CHECKED_REQUESTS = 128
"""A load that misses the server is found in these first batches, even if a timer wakes it in some."""
_EXIT_S = 1
"""A server whose end made the load fail has exited within this time."""
_STOP_S = 10
"""Docker gives a container this long between SIGTERM and SIGKILL."""
_SHELLS = ("sh", "dash", "bash", "ash")
_BY_SIGTERM = (-signal.SIGTERM, 128 + signal.SIGTERM)
_WORKER_DIED = re.compile(r"(?m)^.*(?:SIG(?:SEGV|ABRT|BUS|FPE|ILL|KILL)|process \S+ died).*$")
"""gunicorn and uvicorn replace a worker that has died, and only mention that in passing."""
_IN_USE = re.compile(r"(?i)address (is )?already in use|EADDRINUSE|connection in use")


class Service:
    def __init__(self, launcher: Launcher, load: str, start: Callable[[], Child]) -> None:
        """`start` runs the launcher's command, whose {port} is filled in."""
        self._launcher, self._load = launcher, Load(launcher, load, self.sleep)
        self._has_own_port = "{port}" not in (launcher.command or "")
        self._named_ports = set(map(int, re.findall(r"\b\d{2,5}\b", f"{launcher.command} {load}")))
        self._port = launcher.port = ports.free_port()
        self._patience = float(_BUSY_S)
        self._problem: Optional[str] = None
        self._is_listening = self._has_failed = False
        self._served = 0
        self.child = start()

    def sleep(self, seconds: float) -> bool:
        """Waits, and returns whether the server is still running."""
        self.child.progress()
        self.child.receive(seconds)
        return self.child.running

    def await_ready(self) -> Optional[float]:
        """Waits until it listens and has answered a first batch, and returns the seconds that this took."""
        deadline = time.monotonic() + self._launcher.limits.timeout
        self._await_port(deadline)
        worked_at = time.monotonic()
        while self._is_listening:
            seconds = self.serve(BATCH)
            if seconds is not None:
                self.await_quiet(_START_UP_S)
                return seconds
            pause = time.monotonic() + _READY_POLL_S
            while self.sleep(_POLL_S) and time.monotonic() < pause:
                worked_at = time.monotonic() if self._is_at_work() else worked_at
            if not self.child.running or time.monotonic() > min(deadline, worked_at + _REFUSING_S):
                break
        self._has_failed = True
        return None

    def _await_port(self, deadline: float) -> None:
        while not self._is_listening and self.sleep(_READY_POLL_S):
            own = ports.own_ports()
            if own and self._has_own_port:
                self._port = min(own, key=lambda port: port not in self._named_ports)
            self._is_listening = self._port in own
            if not self._is_listening and time.monotonic() > deadline:
                where = "a TCP port" if self._has_own_port else "{port}"
                within = f"within the timeout of {self._launcher.limits.timeout:g} s"
                self._problem = f"The server did not start to listen on {where} {within}."
                self._problem += f" It listens on port {own[0]} instead." if own else ""
                return

    def serve(self, requests: int) -> Optional[float]:
        """Runs one batch of load. Returns the seconds that it took, or None if it failed."""
        before = self._served <= _CHECKED_REQUESTS and self._switches()
        seconds = self._load.run(self._port, requests)
        if seconds and before and before == self._switches() and not self._is_at_work():
            remedy = (
                "Check that it sends {iterations} requests to 127.0.0.1:{port}, and waits for the answers."
            )
            raise CannotRun(f"The load succeeded, but the server slept all through it. {remedy}", "")
        self._has_failed = seconds is None
        self._served += 0 if self._has_failed else requests
        return seconds

    def _switches(self) -> int:
        return sum(map(procfs.context_switches, procfs.descendants()))

    def _is_at_work(self) -> bool:
        return any(map(procfs.is_at_work, procfs.descendants()))

    def await_quiet(self, seconds: Optional[float] = None) -> None:
        deadline, idle = time.monotonic() + (seconds or self._patience), 0
        while idle < _QUIET_POLLS and self.sleep(_POLL_S):
            idle = 0 if self._is_at_work() else idle + 1
            if time.monotonic() > deadline:
                self._patience = _ALWAYS_BUSY_S
                return

    def _await_exit(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.sleep(_POLL_S) and time.monotonic() < deadline:
            pass
        return not self.child.running

    def _main_processes(self) -> List[int]:
        """Returns the first processes below any shells. A server stops its own workers."""
        found = [self.child.pid]
        for pid in found:
            if procfs.read(f"/proc/{pid}/comm").strip() in _SHELLS:
                found += [other for other in procfs.descendants() if procfs.parent(other) == pid]
        return [pid for pid in found if not any(procfs.parent(other) == pid for other in found)]

    def stop(self) -> samples.Ending:
        """Ends the server and all its processes, and says how it went."""
        has_died = self._await_exit(_EXIT_S if self._has_failed else 0)
        grace = min(_STOP_S, self._launcher.limits.timeout)
        for pid in self._main_processes() if self._is_listening and not has_died else ():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        is_stuck = not self._await_exit(grace if self._is_listening else 0)
        if is_stuck:
            self.child.stopped = "timeout"
        ending = self.child.finish(cut_short=self._has_failed or has_died)
        if is_stuck or (not has_died and ending.code in _BY_SIGTERM):
            vars(ending).update(code=0, stopped=None, limit=None)
        if not self._is_listening:
            self._refuse_a_taken_port(ending.log)
        problem = self._how_it_died(ending) if has_died else self._problem
        if is_stuck and not self._has_failed:
            problem = f"The server did not stop within {grace:g} s of SIGTERM, and was killed."
        if problem and last_line(ending.log):
            problem += f" Its last output: {last_line(ending.log)}"
        elif not problem and self._load.problem and not ending.crash:
            causes = [*_WORKER_DIED.findall(ending.log)[:1], *ending.errors[-1:]]
            logged = f". The server logged: {last_line(causes[0])}" if causes else ""
            problem = self._load.problem.rstrip(".") + logged if logged else self._load.problem
        of_load = f"\n[the load's output]\n{self._load.output}" if self._load.output else ""
        vars(ending).update(problem=problem, log=ending.log + of_load)
        return ending

    def _how_it_died(self, ending: samples.Ending) -> str:
        code = ending.code or 0
        names = {member.value: member.name for member in signal.Signals}
        name = names.get(-code if code < 0 else code - 128)
        how = f"died of {name}" if name else f"exited with status {code}"
        if self._is_listening:
            return f"The server {how} under load, after {self._served:,} requests or more."
        hint = "" if code else " It must stay in the foreground."
        return f"The server did not start: it {how} before it listened.{hint}"

    def _refuse_a_taken_port(self, log: str) -> None:
        taken = sorted(self._named_ports.intersection(ports.listening().values()))
        if _IN_USE.search(log) or (taken and self._has_own_port):
            which = f"Port {taken[0]}" if taken else "The server's port"
            remedy = "Write {port} in `serve` and `load`, and a free port is filled in."
            raise CannotRun(f"{which} is already in use. {remedy}", log)
