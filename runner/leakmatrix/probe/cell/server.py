"""What the runner can ask of a cell. Each public method is one request; see probe/session.py."""

import json
import os
import re
import shlex
import shutil
import sys
from typing import Any, Dict, List, Optional

from . import procfs
from .child import Child
from .compiler import BuildError, Compiler
from .counters import PEAKS, TRACE, WILL_TRACE, SharedCounters
from .device import DeviceGauge
from .environment import CellEnvironment
from .program import watch_program
from .sampler import Sampler, libraries
from .steps import StepWatch
from .symbols import elf

HERE = os.path.dirname(os.path.abspath(__file__))
PROBE = os.path.join(os.path.dirname(HERE), "libleakmatrix.so")
_BUILD_TIMEOUT_S = 1800

Answer = Dict[str, Any]


class CellServer:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._cwd = os.path.join(scratch, "work")
        self._lines = os.path.join(scratch, "lines")

    def enter(
        self, layout: Answer, case: Answer, limits: Answer, gpu: Optional[str], cupti: Optional[str]
    ) -> Answer:
        """Sets up the environment, and builds the case if it needs that."""
        self._limits, self._cupti = limits, cupti
        view = CellEnvironment(layout, self._scratch)
        self._env = dict(os.environ, **view.environment(dict(os.environ)))
        self._env.update(PYTHONDONTWRITEBYTECODE="1", PYTHONUNBUFFERED="1", LEAKMATRIX_GPU=gpu or "")
        self._device = DeviceGauge(gpu) if gpu else None
        # The case works in a folder of links: it sees the files beside it, and what it writes is thrown away.
        os.mkdir(self._cwd)
        for name in procfs.entries(case["folder"]):
            os.symlink(os.path.join(case["folder"], name), os.path.join(self._cwd, name))
        try:
            steps = self._prepare(view, case)
        except BuildError as error:
            return {"problem": error.args[0], "log": error.args[1]}
        return {"steps": steps, "provided": view.provided}

    def _prepare(self, view: CellEnvironment, case: Answer) -> bool:
        source = os.path.join(case["folder"], case["source"] or "")
        self._argv: List[str] = [sys.executable, os.path.join(HERE, "driver.py"), source]
        self._command: Optional[str] = case["command"]
        if case["kind"] in ("python", "command"):
            return bool(case["kind"] == "python")
        compiler = Compiler(view, os.path.join(self._scratch, "build"), self._run_tool, case)
        name = os.path.splitext(os.path.basename(source))[0]
        built = compiler.project(source) if case["kind"] == "cmake" else compiler.file(source, name)
        for program in built["programs"]:
            link = os.path.join(self._cwd, os.path.basename(program))
            if os.path.islink(link):
                os.unlink(link)
            os.symlink(program, link)
        self._argv = built["programs"]
        if built["steps"]:
            return True
        if not self._command and len(self._argv) != 1:
            names = ", ".join(map(os.path.basename, self._argv)) or "none"
            raise BuildError(f"Its programs are: {names}. Say which to run, with `command: ./NAME`", "")
        self._command = self._command or f"exec {shlex.quote(self._argv[0])} {case['args']}"
        self._env["PATH"] += "".join(os.pathsep + os.path.dirname(program) for program in self._argv)
        return False

    def _tool(self, argv: List[str], timeout: float) -> Answer:
        return Child(argv, self._env, self._cwd, dict(self._limits, timeout=timeout)).finish()

    def _run_tool(self, argv: List[str]) -> None:
        ending = self._tool(argv, _BUILD_TIMEOUT_S)
        if ending["code"] != 0:
            lines = [line for line in ending["log"].splitlines() if "rror" in line or "undefined" in line]
            detail = ending["stopped"] or [*lines, *ending["log"].splitlines()[-1:], "no output"][0].strip()
            raise BuildError(f"It does not build: {detail}", ending["log"])

    def _start(self, env: Dict[str, str], iterations: Optional[int] = None) -> Child:
        argv = self._argv
        if self._command:
            argv = [
                shutil.which("sh") or "/bin/sh",
                "-c",
                self._command.replace("{iterations}", str(iterations)),
            ]
        return Child(argv, dict(self._env, **env), self._cwd, self._limits, channel=not self._command)

    def _start_watched(self, flags: int, exact_python: bool, iterations: Optional[int] = None) -> Child:
        self._sampler = Sampler(SharedCounters(os.path.join(self._scratch, "board"), flags), self._device)
        env = {"LEAKMATRIX_BOARD": self._sampler.board.path, "LEAKMATRIX_LINES": self._lines}
        env["LD_PRELOAD"] = " ".join(filter(None, [self._probe_link(), self._env.get("LD_PRELOAD")]))
        if exact_python:  # otherwise Python takes small objects from arenas, a megabyte at a time
            env["PYTHONMALLOC"] = "malloc"
        if self._cupti:
            env.update(CUDA_INJECTION64_PATH=self._probe_link(), LEAKMATRIX_CUPTI=self._cupti)
        return self._start(env, iterations)

    def _probe_link(self) -> str:
        """LD_PRELOAD cannot quote, and the cache's path may have spaces."""
        link = os.path.join(self._scratch, os.path.basename(PROBE))
        if not os.path.islink(link):
            os.symlink(PROBE, link)
        return link

    def _close_board(self) -> Answer:
        self._sampler.board.remove()
        return self._board_facts()

    def _board_facts(self) -> Answer:
        board = self._sampler.board
        return {
            "hooked": bool(board.processes()) and not self._is_static(),
            "ledger": bool(self._cupti) and not board.cupti_error(),
            "out_of_memory": board.out_of_memory(),
        }

    def _is_static(self) -> bool:
        """Whether the command starts with a program that nothing can be preloaded into."""
        first = re.match(r"\s*(?:exec +|\w+=\S* +)*(?:'([^']+)'|([^\s;&|]+))", self._command or "")
        name = (first.group(1) or first.group(2)) if first else ""
        path = os.path.join(self._cwd, name) if "/" in name else shutil.which(name, path=self._env["PATH"])
        return bool(path and elf(path).is_static)

    def begin(self, max_growth: Optional[int]) -> Answer:
        self._steps = StepWatch(self._start_watched(WILL_TRACE, True), self._sampler, max_growth)
        return {}

    def advance(self, iterations: int, seconds: float, growth: int) -> Answer:
        return dict(self._steps.advance(iterations, seconds, growth), **self._board_facts())

    def trace(self, iterations: int, seconds: float) -> Answer:
        return self._steps.trace(iterations, seconds, self._lines)

    def finish(self) -> Answer:
        return dict(self._steps.finish(), **self._close_board())

    def program(
        self, iterations: Optional[int], trace: bool, seconds: Optional[float], max_growth: Optional[int]
    ) -> Answer:
        child = self._start_watched(PEAKS | (TRACE if trace else 0), iterations is not None, iterations)
        return dict(watch_program(child, self._sampler, seconds, max_growth), **self._close_board())

    def time(self, milliseconds: int, iterations: Optional[int]) -> Answer:
        """One round in a fresh process, without the probe."""
        child = self._start({"LEAKMATRIX_ROUND_MS": str(milliseconds)}, iterations)
        line, maps, pause = None, [], 0.002
        while line is None and child.running:
            line = child.receive(pause)
            pause = min(pause * 2, 1)
            if line or self._command:
                maps += [procfs.read(f"/proc/{pid}/maps") for pid in procfs.descendants()]
                maps = list(set(maps))[-64:]
        child.send(b".")
        ending = dict(child.finish(), cut_short=line is None and not self._command)
        return dict(json.loads(line.decode()) if line else {}, ending=ending, libraries=libraries(maps))

    def versions(self, questions: List[Answer]) -> Answer:
        argv = [sys.executable, "-S", os.path.join(HERE, "library_versions.py"), json.dumps(questions)]
        lines = self._tool(argv, 60)["log"].splitlines()
        return dict(json.loads(line[1:]) for line in lines if line.startswith("=["))
