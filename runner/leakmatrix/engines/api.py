"""Defines what the runner needs from an engine."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from leakmatrix.catalogue.sources import Apt
from leakmatrix.engines.gpus import Gpu
from leakmatrix.stacks.contexts import Dockerfile
from leakmatrix.stacks.environments import Environment
from leakmatrix.stacks.target import Target

NOT_IN_DOCKER = "An existing environment belongs to this host, and does not run in a container"

MAX_PROCESSES = 1024  # It leaves room for large worker pools, and stops a fork bomb.
MAX_ERROR_BYTES = 400  # The last few lines of a supervisor's error output say why it ended.

_DEFAULT_TIMEOUT_S = 120  # A loaded host can delay a heartbeat by many seconds, but rarely by minutes.


def timeout_s() -> float:
    """Returns how long an engine or a cell may stay silent. A working cell sends a heartbeat each second."""
    return float(os.environ.get("LEAKMATRIX_ENGINE_TIMEOUT") or _DEFAULT_TIMEOUT_S)


@dataclass(frozen=True)
class BaseImageSpec:
    """The base that a cell asks for. If nothing is set, it gets the default."""

    image: str | None = None
    """An image that is used as it is."""
    parent: str | None = None
    """An image on which the base template is built."""
    is_essential: bool = False
    """Whether the image holds a component, so that no other system can replace it."""
    dockerfile: Dockerfile | None = None
    """The user's own recipe for the image."""
    python: str | None = None
    """The interpreter of an existing environment on this host, which stands in place of an image."""
    is_active: bool = False
    """Whether that is the user's active environment, so that the cell keeps all of the user's variables."""


@dataclass(frozen=True)
class System:
    """The files that a cell starts from."""

    image: str
    """The image's id. For the local engine, it is the path of the Python to use."""
    target: Target
    existing: Environment | None = None
    """The user's own environment, if the cell runs in one."""


@dataclass(frozen=True)
class Sandbox:
    system: System
    mounts: Mapping[str, Path]
    """Read-only folders by name. `probe` is always one."""
    gpu: Gpu | None
    memory: int


class Channel(Protocol):
    """The supervisor's standard input and output."""

    paths: Mapping[str, str]
    """The path at which the cell sees each mount."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """Returns the next bytes. Raises TransientError if the cell has ended, or is silent for too long."""


class Engine(Protocol):
    """Its methods may be called from several threads. They raise LeakmatrixError."""

    name: str

    def base(self, base_spec: BaseImageSpec) -> System: ...

    def with_packages(self, system: System, layers: Sequence[Apt]) -> System: ...

    def open(self, sandbox: Sandbox) -> AbstractContextManager[Channel]:
        """Starts a cell's supervisor. Leaving the context removes every trace of the cell."""

    def close(self) -> None:
        """Ends every cell that is still open."""


def supervisor_command(python: str, probe: str) -> list[str]:
    start = "import sys; sys.path.insert(0, sys.argv[1]); from cell.supervisor import serve; serve()"
    return [python, "-I", "-S", "-B", "-X", "utf8", "-c", start, probe]


def cell_environment(gpu: Gpu | None) -> dict[str, str]:
    return {"CUDA_VISIBLE_DEVICES": gpu.selector if gpu else "", "LC_ALL": "C.UTF-8"}
