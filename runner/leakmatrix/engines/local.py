"""Runs cells as plain processes. This is not a sandbox: a case can do whatever its user can."""

import json
import os
import select
import subprocess
import sys
import tempfile
import threading
import venv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import IO

from leakmatrix.catalogue.sources import Apt
from leakmatrix.engines.api import (
    MAX_ERROR_BYTES,
    BaseImageSpec,
    Sandbox,
    System,
    cell_environment,
    supervisor_command,
    timeout_s,
)
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError, TransientError
from leakmatrix.model.redact import is_secret
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.environments import Environment, describe_environment
from leakmatrix.stacks.target import DESCRIBE, Target

# These would let the host's Python packages or headers into a cell.
_NOT_INHERITED = ("PYTHON", "VIRTUAL_ENV", "CPATH", "CPLUS_INCLUDE", "C_INCLUDE", "CUDA_HOME", "CUDA_PATH")
_EXIT_TIMEOUT_S = 40  # The supervisor first kills its processes, which can be slow to leave the GPU driver.
_DESCRIBE_TIMEOUT_S = 60  # Describing the system takes under a second, unless the host is overloaded.


class Pipes:
    def __init__(
        self, process: "subprocess.Popen[bytes]", errors: IO[bytes], paths: Mapping[str, str]
    ) -> None:
        assert process.stdin and process.stdout
        self.paths = paths
        self._process, self._errors = process, errors
        self._input, self._output = process.stdin, process.stdout

    def send(self, data: bytes) -> None:
        with suppress(OSError, ValueError):  # `receive` reports the failure.
            self._input.write(data)
            self._input.flush()

    def receive(self) -> bytes:
        poller = select.poll()
        poller.register(self._output)
        if not poller.poll(timeout_s() * 1000):
            raise TransientError(
                "The cell's supervisor stopped answering", "Check the host's load and its GPU."
            )
        if data := os.read(self._output.fileno(), 1 << 20):
            return data
        self._errors.seek(0)
        output = self._errors.read().decode(errors="replace").strip()[-MAX_ERROR_BYTES:]
        cause = output or f"status {self._process.wait()}"
        raise TransientError(f"The cell's supervisor ended: {cause}", "Check the host's memory and its disk.")

    def close_input(self) -> None:
        """When its input closes, the supervisor kills all of its descendants and exits."""
        with suppress(OSError):
            self._input.close()

    def close(self) -> None:
        self.close_input()
        try:
            self._process.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()


def _variables(sandbox: Sandbox) -> dict[str, str]:
    own, existing = cell_environment(sandbox.gpu), sandbox.system.existing
    if existing and existing.is_active:
        return {**os.environ, "CUDA_VISIBLE_DEVICES": own["CUDA_VISIBLE_DEVICES"]}
    env = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED) and not is_secret(k, v)}
    return env | own | (existing.activation if existing else {})


class LocalEngine:
    name = "local"

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._open: set[Pipes] = set()
        self._existing: dict[BaseImageSpec, Environment] = {}
        self._describing = threading.Lock()
        self._closed = False

    @cached_property
    def _system(self) -> System:
        """Returns the runner's Python without the runner's packages."""
        name = digest(sys.base_prefix, sys.version, self._cache.root)
        python = self._cache.folder("python", name, venv.EnvBuilder(symlinks=True).create) / "bin/python3"
        described = subprocess.run(
            [python, "-I", "-c", DESCRIBE], check=True, capture_output=True, timeout=_DESCRIBE_TIMEOUT_S
        )
        return System(str(python), Target(**json.loads(described.stdout)))

    def base(self, base_spec: BaseImageSpec) -> System:
        if base_spec.python:
            with self._describing:
                if base_spec not in self._existing:
                    self._existing[base_spec] = describe_environment(base_spec.python, base_spec.is_active)
            existing = self._existing[base_spec]
            return System(existing.python, existing.target, existing)
        if base_spec.is_essential:
            image = f"of {base_spec.dockerfile.name}" if base_spec.dockerfile else base_spec.image
            raise NotApplicableError(f"The image {image} needs Docker", "Run with --engine docker.")
        return self._system

    def with_packages(self, system: System, layers: Sequence[Apt]) -> System:
        if layers:
            remedy = "Run with --engine docker, or give this version a path."
            raise NotApplicableError(f"The apt package {layers[0].packages[0]} needs Docker", remedy)
        return system

    @contextmanager
    def open(self, sandbox: Sandbox) -> Iterator[Pipes]:
        paths = {name: str(path) for name, path in sandbox.mounts.items()}
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                supervisor_command(sandbox.system.image, paths["probe"]),
                env=_variables(sandbox),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,  # Only the runner gets Ctrl-C, and then ends its cells.
            )
            pipes = Pipes(process, errors, paths)
            self._open.add(pipes)
            try:
                if self._closed:
                    raise LeakmatrixError("The run was stopped")
                yield pipes
            finally:
                pipes.close()
                self._open.discard(pipes)

    def close(self) -> None:
        self._closed = True
        still_open = list(self._open)
        for pipes in still_open:
            pipes.close_input()
        for pipes in still_open:
            pipes.close()
