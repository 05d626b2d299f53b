"""Runs pytest (agent/suite/). One process takes test after test, until one of them leaks or ends it."""

import json
import os
import re
import sys
import tempfile
import time
from typing import Any, Dict, List, Optional

from .child import Child
from .counters import TRACE, WILL_TRACE
from .holders import forget_holders
from .launcher import AGENT_BOOT, CannotRun, Launcher
from .messages import protocol, samples
from .output import HEAD, TAIL, last_line

_POLL_S = 0.05
_SKIPPED = 77
"""A case says with this exit status that it does not apply."""
_REFUSAL = "leakmatrix cannot run this case: "
"""The host reports a last line that begins so as an `error`."""
_MAX_MESSAGE = 300
"""The log has the rest of a longer message."""
_PHASES = {"setup": "The test's set-up", "teardown": "The test's teardown"}


class PytestChild(Child):
    """To its users, it runs only until the current test has ended. `finish` then gives that test's ending."""

    verdict: Optional[Dict[str, Any]] = None
    later: List[str]
    """The tests that it will run after the current one. It is empty once the process has ended."""

    @property
    def running(self) -> bool:
        return self.verdict is None and super().running

    def send(self, message: bytes) -> None:
        if self.verdict is None:
            super().send(message)

    def receive(self, seconds: float) -> Optional[bytes]:
        line = super().receive(seconds)
        if line == b"!":
            self.progress()
        elif line and line.startswith(b"="):
            self.verdict = json.loads(line[1:].decode())
        else:
            return line
        return None

    def await_verdict(self) -> Optional[Dict[str, Any]]:
        while self.running:
            self.receive(_POLL_S)
        return self.verdict

    def go_on(self) -> None:
        self.verdict, self.later, self.started = None, self.later[1:], time.monotonic()
        self.send(b">")

    def end(self) -> samples.Ending:
        """Lets pytest end its session. Only pytest judges what a test prints, and how its children end."""
        self.verdict, self.later = None, []
        self.send(b".")
        ending = super().finish()
        if ending.code == 0:
            vars(ending).update(errors=[], crash=None)
        return ending

    def finish(self, cut_short: bool = False) -> samples.Ending:
        verdict = self.await_verdict()
        is_traced = self._counters and self._counters.header.flags & TRACE
        if verdict and self.later and not is_traced:
            seconds = time.monotonic() - self.started
            ending = samples.Ending(code=0, seconds=seconds, log="", errors=[])
        else:
            ending = self.end()
        vars(ending).update(cut_short=cut_short or not verdict)
        if verdict and verdict["outcome"] != "passed":
            _describe(verdict, ending)
        return ending


def _describe(verdict: Dict[str, Any], ending: samples.Ending) -> None:
    message = " ".join(verdict.get("message", "").split())[:_MAX_MESSAGE]
    log, calls = verdict.get("log", ""), verdict.get("calls", 1)
    vars(ending).update(log=log if len(log) <= HEAD + TAIL else f"{log[:HEAD]}\n[...]\n{log[-TAIL:]}")
    if verdict["outcome"] == "skipped":
        vars(ending).update(code=_SKIPPED, log=message)
    elif verdict["outcome"] == "missing":
        remedy = "Give its parameters `ids` that are the same in every run."
        vars(ending).update(code=1, log=f"{log}\n{_REFUSAL}pytest did not find this test again. {remedy}")
    else:
        when = f" in call {calls:,}" if calls > 1 else ""
        problem = f"{_PHASES.get(verdict['phase'], 'The test')} failed{when}: {message}"
        vars(ending).update(code=1, problem=problem)


def start_pytest(
    launcher: Launcher, paths: List[str], tests: Optional[List[str]], env: Optional[Dict[str, str]]
) -> PytestChild:
    """With `env`, it runs without the probe."""
    folder = tempfile.mkdtemp(dir=launcher.scratch)
    with open(os.path.join(folder, "orders.json"), "w") as file:
        json.dump({"paths": paths, "tests": tests}, file)
    launcher.argv = [sys.executable, os.path.join(AGENT_BOOT, "_leakmatrix_pytest.py"), folder]
    launcher.lines, launcher.child_class = os.path.join(folder, "lines"), PytestChild
    launcher.env.setdefault("PYTHONHASHSEED", "0")  # Parameters from a set then come in the same order.
    child = launcher.start_watched(WILL_TRACE) if env is None else launcher.start(env)
    assert isinstance(child, PytestChild)
    child.later = (tests or [])[1:]
    return child


def files_of(tests: List[str]) -> List[str]:
    return list(dict.fromkeys(test.partition("::")[0] for test in tests))


def list_tests(launcher: Launcher, request: protocol.ListTests) -> protocol.TestNames:
    child = start_pytest(launcher, [request.path], None, {})
    listing, ending = child.await_verdict(), child.end()
    if listing and not listing["errors"]:
        return protocol.TestNames(names=listing["tests"])
    place, log = listing["errors"][0] if listing else (request.path, ending.log)
    raised = re.findall(r"^E {2,}(\S.*)|^\S+: error: (.*)", log, re.MULTILINE)
    said = "".join(raised[-1]) if raised else last_line(log) or f"it ended with status {ending.code}"
    said = f"it passed its limit on {ending.stopped}" if ending.stopped else said
    remedy = " Add what it imports to `packages`." if "ModuleNotFoundError" in said else ""
    raise CannotRun(f"pytest cannot collect {place}: {said.rstrip('.')}.{remedy}", log)


class Suite:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._child: Optional[PytestChild] = None

    def begin(self, tests: List[str]) -> Child:
        """Starts the first of the tests under the probe, with fresh samples."""
        launcher, child = self._launcher, self._child
        if child and child.later == tests:
            header = launcher.sampler.counters.header
            header.iteration = header.oom_asked = 0
            forget_holders(launcher.lines)
            launcher.begin_samples(launcher.sampler.counters)
            child.go_on()
            return child
        self.close()
        self._child = start_pytest(launcher, files_of(tests), tests, None)
        return self._child

    def close(self) -> None:
        """Ends a process that waits for its next test."""
        if self._child and self._child.later:
            self._child.end()

    @property
    def is_waiting(self) -> bool:
        """Whether a process waits for its next test, and so still needs its counters."""
        return bool(self._child and self._child.later)
