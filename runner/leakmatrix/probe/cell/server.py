"""Carries out the host's requests. probe/protocol.py describes each of them."""

import json
import os
import sys
import tempfile
from typing import Any, Callable, Dict, List, Optional

from . import symbols
from .child import kill_descendants
from .compiler import BuildError
from .counters import NOTE_EXIT, PEAKS, TRACE, WILL_TRACE
from .launcher import HERE, CannotRun, Launcher
from .messages import TYPE_KEY, protocol, samples
from .packages import list_packages
from .program import ProgramWatch
from .rounds import output_round, time_round
from .scripts import ScriptLogs
from .serving import ServerWatch, time_server
from .steps import StepWatch
from .suite import Suite, list_tests
from .weighing import Weighing
from .workdir import describe_changes

_VERSION_TIMEOUT_S = 60
"""Loading a library of a gigabyte from a cold disk takes tens of seconds."""
_WITH_LEDGER = ("RunSteps", "RunServer", "RunTest", "RunProgram", "Weigh")
"""Each of these is done again without CUPTI if that crashes, since the case is not to blame."""


class CellServer:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._steps: Optional[StepWatch] = None

    def handle(self, request: object) -> object:
        handlers: Dict[str, Callable[[Any], object]] = {
            "Enter": self._enter,
            "RunSteps": self._run_steps,
            "RunServer": self._run_server,
            "RunTest": self._run_test,
            "ListTests": lambda request: list_tests(self._launcher, request),
            "TraceSteps": self._trace_steps,
            "FinishSteps": self._finish_steps,
            "RunProgram": self._run_program,
            "TimeRound": lambda request: time_round(self._launcher, request),
            "RecordOutput": lambda request: output_round(self._launcher, request),
            "TimeServer": lambda request: time_server(self._launcher, request),
            "Weigh": self._weigh,
            "ListPackages": lambda request: list_packages(self._launcher, request),
            "AskVersion": self._ask_version,
            "IdentifyFiles": lambda request: symbols.identify(request, self._workdir.copy_roots),
            "ReadFile": symbols.read_file,
        }
        try:
            kind = getattr(request, TYPE_KEY)
            reply = handlers[kind](request)
            if kind in _WITH_LEDGER and self._launcher.drop_crashed_cupti():
                self._abandon_loop()
                reply = handlers[kind](request)
        except (BuildError, CannotRun) as error:
            kill_descendants()
            problem, log = map(self._workdir.as_original, error.args)
            return protocol.Problem(problem=problem, log=log)
        ending = getattr(reply, "ending", None)
        if hasattr(reply, "libraries"):
            reply.libraries = sorted(set(map(self._workdir.as_original, reply.libraries)))
        if not ending:
            return reply
        ending.log = self._workdir.as_original(ending.log)
        owners: List[Any] = [reply, getattr(reply, "trace", None)]
        for owner in owners:
            if owner and getattr(owner, "descriptor", None):
                owner.descriptor = self._workdir.as_original(owner.descriptor)
        if getattr(ending, "problem", None):
            ending.problem = self._workdir.as_original(ending.problem)
        ending.errors = list(map(self._workdir.as_original, ending.errors))
        changed = self._workdir.changed_originals()
        return protocol.Problem(problem=describe_changes(changed), log=ending.log) if changed else reply

    def _abandon_loop(self) -> None:
        if self._steps:
            self._steps.finish()
        self._steps = None
        self._suite.close()

    def _enter(self, request: protocol.Enter) -> protocol.Entered:
        self._launcher = Launcher(request, self._scratch)
        self._workdir = self._launcher.workdir
        self._suite = Suite(self._launcher)
        has_steps = self._launcher.prepare(request.case)
        return protocol.Entered(has_steps=has_steps, provided=self._launcher.environment.provided)

    def _run_steps(self, request: protocol.RunSteps) -> samples.Recording:
        launcher = self._launcher
        if not self._steps:
            child = launcher.start_watched(WILL_TRACE)
            self._steps = StepWatch(child, launcher.sampler, launcher.lines, launcher.blocks)
        return launcher.with_coverage(self._steps.advance(request.goal))

    def _run_server(self, request: protocol.RunServer) -> samples.Recording:
        self._steps = self._steps or ServerWatch(self._launcher, request.load)
        return self._launcher.with_coverage(self._steps.advance(request.goal))

    def _run_test(self, request: protocol.RunTest) -> samples.Recording:
        launcher = self._launcher
        if not self._steps:
            child = self._suite.begin(request.tests)
            self._steps = StepWatch(child, launcher.sampler, launcher.lines, launcher.blocks)
        return launcher.with_coverage(self._steps.advance(request.goal))

    def _trace_steps(self, request: protocol.TraceSteps) -> samples.Trace:
        assert self._steps
        return self._steps.trace(request.goal)

    def _finish_steps(self, _: protocol.FinishSteps) -> samples.Recording:
        assert self._steps
        recording, self._steps = self._steps.finish(), None
        if not self._suite.is_waiting:
            self._launcher.sampler.counters.remove()
        return self._launcher.with_coverage(recording)

    def _run_program(self, request: protocol.RunProgram) -> samples.Recording:
        goal, launcher = request.goal, self._launcher
        flags = (PEAKS if goal.iterations else NOTE_EXIT) | (TRACE if goal.trace else 0)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            agent = launcher.agent_env(LEAKMATRIX_SCRIPT_LOGS=folder)
            child = launcher.start_watched(flags, goal.iterations, **(agent if goal.trace else {}))
            child.follow(launcher.sampler.counters, daemon_seconds=goal.seconds or 0)
            logs = ScriptLogs(folder, launcher.cwd, launcher.sampler, launcher.blocks) if goal.trace else None
            recording = ProgramWatch(child, launcher.sampler, launcher.blocks, logs).run(goal)
        launcher.sampler.counters.remove()
        return launcher.with_coverage(recording)

    def _weigh(self, request: protocol.Weigh) -> samples.WeighedRound:
        self._suite.close()
        return Weighing(self._launcher, request).run()

    def _ask_version(self, request: protocol.AskVersion) -> protocol.LibraryVersion:
        script = os.path.join(HERE, "library_versions.py")
        argv = [sys.executable, "-S", script, request.path, request.symbol, request.call]
        lines = self._launcher.tool(argv, _VERSION_TIMEOUT_S).log.splitlines()
        values: List[int] = next((json.loads(line[1:]) for line in lines if line.startswith("=[")), [])
        return protocol.LibraryVersion(values=values)
