"""Builds a C, C++, CUDA or CMake case against the cell's own headers and libraries."""

import os
import shutil
import subprocess
from typing import Callable, List, NamedTuple, Set

from .environment import CellEnvironment
from .messages import protocol
from .procfs import entries

INCLUDE = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "include")
# Calls stay calls, and allocations that look unused stay too: both are what is being measured.
_FLAGS = ["-O1", "-g1", "-fno-inline", "-fno-optimize-sibling-calls", "-pthread"]
_FLAGS += ["-fno-builtin-" + name for name in ("malloc", "calloc", "realloc", "free", "strdup")]


class BuildError(Exception):
    """Its arguments are a sentence and the build's log."""


class Built(NamedTuple):
    programs: List[str]
    has_steps: bool


class Compiler:
    """`run` runs a command in the cell and raises BuildError if it fails."""

    def __init__(
        self,
        environment: CellEnvironment,
        folder: str,
        run: Callable[[List[str]], None],
        case: protocol.CaseFiles,
    ):
        self._environment, self._folder, self._run = environment, folder, run
        self._flags: List[str] = case.flags
        self._architecture: str = case.architecture
        self._host_nvcc: bool = case.host_nvcc
        os.makedirs(folder)

    def _tool(self, name: str) -> str:
        found = self._environment.which(name)
        if not found and (name != "nvcc" or self._host_nvcc):
            found = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
        if not found:
            raise BuildError(f"The cell has no {name}. Install it in the base image, or on a local host", "")
        return str(found)

    def _libraries(self) -> List[str]:
        """Everything that the cell has; the linker keeps what is used. Plain names go before variants."""
        shared = sorted(self._environment.linkable, key=lambda link: (len(link), link))
        static = [
            os.path.join(folder, name)
            for folder in self._environment.library_path
            for name in entries(folder)
            if name.endswith(".a") and not name.endswith("_static.a") and name.startswith("lib")
        ]
        names = ["-l" + os.path.basename(link)[3:-3] for link in shared]
        return ["-Wl,--as-needed,--allow-shlib-undefined", *names, *static, "-ldl", "-lrt", "-lm"]

    def file(self, source: str, name: str) -> Built:
        program, compiled = os.path.join(self._folder, name), os.path.join(self._folder, "case.o")
        linker = self._tool("gcc" if source.endswith(".c") else "g++")
        if source.endswith(".cu"):
            gpu = self._architecture
            target = [f"-gencode=arch=compute_{gpu},code=sm_{gpu}"] if gpu else []
            command = [self._tool("nvcc"), "-Xcompiler", ",".join(_FLAGS), *target]
        elif source.endswith(".c"):
            command = [linker, *_FLAGS]
        else:
            command = [linker, "-std=gnu++17", *_FLAGS]
        includes = ["-I", INCLUDE, "-I", os.path.dirname(source)]
        self._run([*command, *includes, "-c", source, "-o", compiled, *self._compile_flags()])
        defined = self._functions(compiled)
        if not defined & {"main", "step"}:
            raise BuildError("It defines neither main() nor, through leakmatrix.h, step()", "")
        driver = [] if "main" in defined else ["-O1", os.path.join(INCLUDE, "driver.c")]
        runtime = []
        if source.endswith(".cu"):
            toolkit = os.path.dirname(os.path.dirname(os.path.realpath(command[0])))
            runtime = ["-L" + os.path.join(toolkit, "lib64"), "-lcudart"]
        for_nvcc = self._compile_flags() if source.endswith(".cu") else []
        link_flags = [flag for flag in self._flags if flag not in for_nvcc]
        self._run(
            [linker, "-pthread", compiled, *driver, "-o", program, *link_flags, *self._libraries(), *runtime]
        )
        return Built([program], has_steps="main" not in defined)

    def _functions(self, compiled: str) -> Set[str]:
        """Returns the functions that an object file offers to the linker."""
        listing = subprocess.check_output([self._tool("nm"), "--portability", "--extern-only", compiled])
        rows = (line.split() for line in os.fsdecode(listing).splitlines())
        return {row[0] for row in rows if row[1:2] in (["T"], ["W"])}

    def _compile_flags(self) -> List[str]:
        return [f for f in self._flags if not f.startswith(("-l", "-L", "-Wl,")) and not os.path.isfile(f)]

    def project(self, source: str) -> Built:
        cmake = self._tool("cmake")
        settings = ["-DCMAKE_BUILD_TYPE=RelWithDebInfo", "-DCMAKE_LIBRARY_PATH=" + self._environment.links]
        settings += ["-DCMAKE_INCLUDE_PATH=" + ";".join(self._environment.includes)]
        if self._environment.which("nvcc"):
            settings += ["-DCMAKE_CUDA_COMPILER=" + self._environment.which("nvcc")]
        elif not self._host_nvcc:
            settings += ["-DCUDAToolkit_ROOT=" + self._environment.toolkit_without_nvcc()]
        if self._architecture:
            settings += ["-DCMAKE_CUDA_ARCHITECTURES=" + self._architecture]
        self._run(
            [cmake, "--no-warn-unused-cli", "-H" + source, "-B" + self._folder, *settings, *self._flags]
        )
        self._run([cmake, "--build", self._folder])
        programs = []
        for folder, below, names in os.walk(self._folder):
            below[:] = sorted(set(below) - {"CMakeFiles", "_deps"})
            paths = (os.path.join(folder, name) for name in sorted(names) if ".so" not in name)
            programs += [path for path in paths if os.access(path, os.X_OK)]
        return Built(programs, has_steps=False)
