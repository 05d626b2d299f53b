"""Carries out the host's requests. probe/protocol.py describes each of them."""

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from typing import Any, Callable, Dict, List, Optional, Union

from . import procfs, symbols
from .block_log import BlockLogger
from .child import Child
from .compiler import BuildError, Compiler
from .counters import NOTE_EXIT, PEAKS, TRACE, WILL_TRACE, SharedCounters
from .device import DeviceGauge
from .environment import CellEnvironment
from .messages import TYPE_KEY, protocol, samples
from .program import ProgramWatch
from .sampler import Sampler, libraries
from .scripts import ScriptLogs
from .steps import StepWatch
from .workdir import Workdir, describe_changes

HERE = os.path.dirname(os.path.abspath(__file__))
PROBE = os.path.join(os.path.dirname(HERE), "libleakmatrix.so")
AGENT_BOOT = os.path.join(os.path.dirname(HERE), "agent", "boot")

_BUILD_TIMEOUT_S = 1800
"""A large CMake project with CUDA code can take this long."""
_VERSION_TIMEOUT_S = 60
"""Loading a library of a gigabyte from a cold disk takes tens of seconds."""
_MAX_TIMED_MAPS = 64
"""A timed command may start any number of processes. The maps of this many show what it loads."""


class CellServer:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._lines = os.path.join(scratch, "lines")
        self._steps: Optional[StepWatch] = None

    def handle(self, request: object) -> object:
        handlers: Dict[str, Callable[[Any], object]] = {
            "Enter": self._enter,
            "RunSteps": self._run_steps,
            "TraceSteps": self._trace_steps,
            "FinishSteps": self._finish_steps,
            "RunProgram": self._run_program,
            "TimeRound": self._time_round,
            "AskVersion": self._ask_version,
            "IdentifyFiles": lambda request: symbols.identify(request, self._workdir.copy_roots),
            "ReadFile": symbols.read_file,
        }
        reply = handlers[getattr(request, TYPE_KEY)](request)
        ending = getattr(reply, "ending", None)
        if hasattr(reply, "libraries"):
            reply.libraries = sorted(set(map(self._workdir.as_original, reply.libraries)))
        if not ending:
            return reply
        ending.log = self._workdir.as_original(ending.log)
        ending.errors = list(map(self._workdir.as_original, ending.errors))
        changed = self._workdir.changed_originals()
        return protocol.Problem(problem=describe_changes(changed), log=ending.log) if changed else reply

    def _enter(self, request: protocol.Enter) -> Union[protocol.Entered, protocol.Problem]:
        self._limits, self._cupti, case = request.limits, request.cupti, request.case
        self._object_libraries = request.object_libraries
        environment = CellEnvironment(request.layout, self._scratch)
        self._env = dict(os.environ, **environment.environment(dict(os.environ)))
        self._env.update(PYTHONDONTWRITEBYTECODE="1", PYTHONUNBUFFERED="1", LEAKMATRIX_GPU=request.gpu or "")
        self._device = DeviceGauge(request.gpu) if request.gpu else None
        self._workdir = Workdir(case.root, case.folder, self._scratch, self._limits.memory, os.getpid() == 1)
        self._cwd = self._workdir.cwd
        try:
            has_steps = self._prepare(environment, case)
        except BuildError as error:
            return protocol.Problem(
                problem=self._workdir.as_original(error.args[0]), log=self._workdir.as_original(error.args[1])
            )
        return protocol.Entered(has_steps=has_steps, provided=environment.provided)

    def _prepare(self, environment: CellEnvironment, case: protocol.CaseFiles) -> bool:
        """Builds the case if it needs that, and returns whether it has step()."""
        source = os.path.join(self._cwd, case.source or "")
        self._argv: List[str] = [sys.executable, os.path.join(AGENT_BOOT, "_leakmatrix.py"), source]
        self._command = case.command
        if case.kind in ("python", "command"):
            return case.kind == "python"
        compiler = Compiler(environment, os.path.join(self._scratch, "build"), self._run_tool, case)
        name = os.path.splitext(os.path.basename(source))[0]
        built = compiler.project(source) if case.kind == "cmake" else compiler.file(source, name)
        for program in built.programs:
            link = os.path.join(self._cwd, os.path.basename(program))
            if os.path.islink(link) or os.path.isfile(link):
                os.unlink(link)
            if not os.path.isdir(link):
                os.symlink(program, link)
        self._workdir.keep_changes()
        self._argv = built.programs
        if built.has_steps:
            return True
        if not self._command and len(self._argv) != 1:
            names = ", ".join(map(os.path.basename, self._argv)) or "none"
            raise BuildError(f"Its programs are: {names}. Say which to run, with `command: ./NAME`", "")
        self._command = self._command or f"exec {shlex.quote(self._argv[0])} {case.args}"
        self._env["PATH"] += "".join(os.pathsep + os.path.dirname(program) for program in self._argv)
        return False

    def _tool(self, argv: List[str], timeout: float) -> samples.Ending:
        limits = protocol.Limits(**dict(vars(self._limits), timeout=timeout))
        return Child(argv, self._env, self._cwd, limits).finish()

    def _run_tool(self, argv: List[str]) -> None:
        ending = self._tool(argv, _BUILD_TIMEOUT_S)
        if ending.code != 0:
            lines = [line for line in ending.log.splitlines() if "rror" in line or "undefined" in line]
            detail = ending.stopped or [*lines, *ending.log.splitlines()[-1:], "no output"][0].strip()
            raise BuildError(f"It does not build: {detail}", ending.log)

    def _start(self, env: Dict[str, str], iterations: Optional[int] = None) -> Child:
        self._workdir.reset()
        argv = self._argv
        if self._command:
            command = self._command.replace("{iterations}", str(iterations))
            argv = [shutil.which("sh") or "/bin/sh", "-c", command]
        return Child(argv, dict(self._env, **env), self._cwd, self._limits, channel=not self._command)

    def _start_watched(self, flags: int, iterations: Optional[int] = None, **more: str) -> Child:
        self._sampler = Sampler(SharedCounters(os.path.join(self._scratch, "board"), flags), self._device)
        self._blocks = BlockLogger(self._sampler, self._object_libraries, self._lines)
        env = {"LEAKMATRIX_BOARD": self._sampler.counters.path, "LEAKMATRIX_LINES": self._lines}
        env["LD_PRELOAD"] = " ".join(filter(None, [self._probe_link(), self._env.get("LD_PRELOAD")]))
        env["ASAN_OPTIONS"] = "verify_asan_link_order=0:" + self._env.get("ASAN_OPTIONS", "")
        env["PYTHONMALLOC"] = "malloc"  # Otherwise Python takes small objects a megabyte at a time.
        if self._cupti:
            env.update(CUDA_INJECTION64_PATH=self._probe_link(), LEAKMATRIX_CUPTI=self._cupti)
        return self._start(dict(env, **more), iterations)

    def _probe_link(self) -> str:
        """LD_PRELOAD cannot quote, and the cache's path may have spaces."""
        link = os.path.join(self._scratch, os.path.basename(PROBE))
        if not os.path.islink(link):
            os.symlink(PROBE, link)
        return link

    def _with_coverage(self, recording: samples.Recording) -> samples.Recording:
        """Adds whether the probe was loaded, and whether it counted CUDA calls."""
        counters = self._sampler.counters
        recording.hooked = bool(counters.processes()) and not self._is_static()
        recording.ledger = bool(self._cupti) and not counters.cupti_error()
        return recording

    def _is_static(self) -> bool:
        """Whether the command starts with a program that nothing can be preloaded into."""
        first = re.match(r"\s*(?:exec +|\w+=\S* +)*(?:'([^']+)'|([^\s;&|]+))", self._command or "")
        name = (first.group(1) or first.group(2)) if first else ""
        path = os.path.join(self._cwd, name) if "/" in name else shutil.which(name, path=self._env["PATH"])
        return bool(path and symbols.is_static(path))

    def _run_steps(self, request: protocol.RunSteps) -> samples.Recording:
        if not self._steps:
            self._steps = StepWatch(self._start_watched(WILL_TRACE), self._sampler, self._lines, self._blocks)
        return self._with_coverage(self._steps.advance(request.goal))

    def _trace_steps(self, request: protocol.TraceSteps) -> samples.Trace:
        assert self._steps
        return self._steps.trace(request.goal)

    def _finish_steps(self, _: protocol.FinishSteps) -> samples.Recording:
        assert self._steps
        recording, self._steps = self._steps.finish(), None
        self._sampler.counters.remove()
        return self._with_coverage(recording)

    def _run_program(self, request: protocol.RunProgram) -> samples.Recording:
        goal = request.goal
        flags = (PEAKS if goal.iterations else NOTE_EXIT) | (TRACE if goal.trace else 0)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            agent = {
                "LEAKMATRIX_AGENT": AGENT_BOOT,
                "LEAKMATRIX_SCRIPT_LOGS": folder,
                "LEAKMATRIX_OWN_CODE": os.path.join(self._scratch, "files"),
                "PYTHONPATH": os.pathsep.join([AGENT_BOOT, self._env["PYTHONPATH"]]),
            }
            child = self._start_watched(flags, goal.iterations, **(agent if goal.trace else {}))
            child.follow(self._sampler.counters, daemon_seconds=goal.seconds or 0)
            logs = ScriptLogs(folder, self._cwd, self._sampler, self._blocks) if goal.trace else None
            recording = ProgramWatch(child, self._sampler, self._blocks, logs).run(goal)
        self._sampler.counters.remove()
        return self._with_coverage(recording)

    def _time_round(self, request: protocol.TimeRound) -> samples.TimedRound:
        child = self._start({"LEAKMATRIX_ROUND_MS": str(request.milliseconds)}, request.iterations)
        line, maps, pause = None, [], 0.002
        while line is None and child.running:
            line = child.receive(pause)
            pause = min(pause * 2, 1)
            if line or self._command:
                maps += [procfs.read(f"/proc/{pid}/maps") for pid in procfs.descendants()]
                maps = list(set(maps))[-_MAX_TIMED_MAPS:]
        child.send(b".")
        ending = child.finish(cut_short=line is None and not self._command)
        durations = json.loads(line.decode()) if line else {}
        return samples.TimedRound(ending=ending, libraries=libraries(maps), **durations)

    def _ask_version(self, request: protocol.AskVersion) -> protocol.LibraryVersion:
        script = os.path.join(HERE, "library_versions.py")
        argv = [sys.executable, "-S", script, request.path, request.symbol, request.call]
        lines = self._tool(argv, _VERSION_TIMEOUT_S).log.splitlines()
        values: List[int] = next((json.loads(line[1:]) for line in lines if line.startswith("=[")), [])
        return protocol.LibraryVersion(values=values)
