"""Builds a cell's case, and starts its processes with or without the probe."""

import os
import shlex
import shutil
import sys
from typing import Dict, List, Optional

from . import procfs
from .block_log import BlockLogger
from .child import Child
from .compiler import BuildError, Compiler
from .counters import CUPTI_CRASHED, SharedCounters
from .device import DeviceGauge
from .environment import CellEnvironment
from .messages import protocol, samples
from .sampler import Sampler
from .workdir import Workdir

HERE = os.path.dirname(os.path.abspath(__file__))
PROBE = os.path.join(os.path.dirname(HERE), "libleakmatrix.so")
AGENT_BOOT = os.path.join(os.path.dirname(HERE), "agent", "boot")
RUN_AGENT = (sys.executable, os.path.join(AGENT_BOOT, "_leakmatrix.py"))

_BUILD_TIMEOUT_S = 1800
"""A large CMake project with CUDA code can take this long."""


class CannotRun(Exception):
    """The case cannot be measured as it is written. The arguments are the message and the output."""


class Launcher:
    def __init__(self, request: protocol.Enter, scratch: str) -> None:
        case = request.case
        self.scratch, self.limits, self.command = scratch, request.limits, case.command
        self.port: Optional[int] = None
        """For a server, it fills in the command's {port}."""
        self.child_class = Child
        self.lines = os.path.join(scratch, "lines")
        self.environment = CellEnvironment(request.layout, scratch)
        self.env = dict(os.environ, **self.environment.environment(dict(os.environ)))
        self.env.update(PYTHONDONTWRITEBYTECODE="1", PYTHONUNBUFFERED="1", LEAKMATRIX_GPU=request.gpu or "")
        self.workdir = Workdir(case.root, case.folder, scratch, self.limits.memory, os.getpid() == 1)
        self.cwd = self.workdir.cwd
        self._cupti, self._object_libraries = request.cupti, request.object_libraries
        self._cupti_error = request.cupti_error
        self._latest: Optional[Child] = None
        self.device = DeviceGauge(request.gpu) if request.gpu else None

    def prepare(self, case: protocol.CaseFiles) -> bool:
        """Builds the case if it needs that, and returns whether it has step()."""
        source = os.path.join(self.cwd, case.source or "")
        self.argv = [*RUN_AGENT, source]
        if case.kind in ("python", "command"):
            return case.kind == "python"
        compiler = Compiler(self.environment, os.path.join(self.scratch, "build"), self._run_tool, case)
        name = os.path.splitext(os.path.basename(source))[0]
        built = compiler.project(source) if case.kind == "cmake" else compiler.file(source, name)
        for program in built.programs:
            link = os.path.join(self.cwd, os.path.basename(program))
            if os.path.islink(link) or os.path.isfile(link):
                os.unlink(link)
            if not os.path.isdir(link):
                os.symlink(program, link)
        self.workdir.keep_changes()
        self.argv = built.programs
        if built.has_steps:
            return True
        if not self.command and len(self.argv) != 1:
            names = ", ".join(map(os.path.basename, self.argv)) or "none"
            raise BuildError(f"Its programs are: {names}. Say which to run, with `command: ./NAME`", "")
        self.command = self.command or f"exec {shlex.quote(self.argv[0])} {case.args}"
        self.env["PATH"] += "".join(os.pathsep + os.path.dirname(program) for program in self.argv)
        return False

    def tool(self, argv: List[str], timeout: float) -> samples.Ending:
        """Runs a program to its end. The processes that the cell has already go on."""
        limits = protocol.Limits(**dict(vars(self.limits), timeout=timeout))
        return Child(argv, self.env, self.cwd, limits, spared=procfs.descendants()).finish()

    def _run_tool(self, argv: List[str]) -> None:
        ending = self.tool(argv, _BUILD_TIMEOUT_S)
        if ending.code != 0:
            lines = [line for line in ending.log.splitlines() if "rror" in line or "undefined" in line]
            detail = ending.stopped or [*lines, *ending.log.splitlines()[-1:], "no output"][0].strip()
            raise BuildError(f"It does not build: {detail}", ending.log)

    def start(self, env: Dict[str, str], iterations: Optional[int] = None) -> Child:
        self.workdir.reset()
        argv = self.argv
        if self.command:
            command = self.command.replace("{iterations}", str(iterations))
            command = command.replace("{port}", str(self.port)) if self.port else command
            argv = [shutil.which("sh") or "/bin/sh", "-c", command]
        env = dict(self.env, **env)
        self._latest = self.child_class(argv, env, self.cwd, self.limits, channel=not self.command)
        return self._latest

    def start_watched(self, flags: int, iterations: Optional[int] = None, **more: str) -> Child:
        env = self.probe_env(flags)
        env["PYTHONMALLOC"] = "malloc"  # Otherwise Python takes small objects a megabyte at a time.
        return self.start(dict(env, **more), iterations)

    def probe_env(self, flags: int, with_ledger: bool = True) -> Dict[str, str]:
        """Begins fresh samples, and returns the variables that load the probe."""
        self.begin_samples(SharedCounters(os.path.join(self.scratch, "counters"), flags))
        env = {"LEAKMATRIX_COUNTERS": self.sampler.counters.path, "LEAKMATRIX_LINES": self.lines}
        if self._cupti and with_ledger:
            env["CUDA_INJECTION64_PATH"] = self._probe_link()
        return dict(env, **self.preload_env())

    def preload_env(self) -> Dict[str, str]:
        """With these variables alone, the probe is loaded but counts nothing."""
        return {
            "LD_PRELOAD": " ".join(filter(None, [self._probe_link(), self.env.get("LD_PRELOAD")])),
            "ASAN_OPTIONS": "verify_asan_link_order=0:" + self.env.get("ASAN_OPTIONS", ""),
            **({"LEAKMATRIX_CUPTI": self._cupti} if self._cupti else {}),
        }

    def _probe_link(self) -> str:
        """LD_PRELOAD cannot quote, and the cache's path may have spaces."""
        link = os.path.join(self.scratch, os.path.basename(PROBE))
        if not os.path.islink(link):
            os.symlink(PROBE, link)
        return link

    def with_coverage(self, recording: samples.Recording) -> samples.Recording:
        """Adds whether the probe was loaded, and whether it counted CUDA calls."""
        counters = self.sampler.counters
        recording.hooked = bool(counters.processes())
        recording.cupti_error = self._cupti_error or counters.cupti_error()
        recording.ledger = bool(self._cupti) and not recording.cupti_error
        return recording

    def drop_crashed_cupti(self) -> bool:
        """Returns whether a process has died or hung inside CUPTI. Later ones then run without it."""
        if not self._cupti or not self._latest or self._latest.stopped not in (None, "timeout"):
            return False
        inside = self.sampler.counters.inside_cupti()
        if not any(self._latest.stopped or not procfs.threads(pid) for pid in inside):
            return False
        self._cupti, self._cupti_error = None, CUPTI_CRASHED
        return True

    def begin_samples(self, counters: SharedCounters) -> None:
        self.sampler = Sampler(counters, self.device)
        self.blocks = BlockLogger(self.sampler, self._object_libraries, self.lines)

    def agent_env(self, **settings: str) -> Dict[str, str]:
        """Returns the variables that start an agent with these settings in each Python process."""
        return dict(
            settings,
            LEAKMATRIX_AGENT=AGENT_BOOT,
            LEAKMATRIX_OWN_CODE=os.path.join(self.scratch, "files"),
            PYTHONPATH=os.pathsep.join([AGENT_BOOT, self.env["PYTHONPATH"]]),
        )
