"""What the runner needs from an engine."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from leakmatrix.catalogue.sources import Apt
from leakmatrix.engines.gpus import Gpu
from leakmatrix.stacks.target import Target

MAX_PROCESSES = 1024


def timeout_s() -> float:
    """How long an engine or a cell may stay silent. A working cell sends a heartbeat every second."""
    return float(os.environ.get("LEAKMATRIX_ENGINE_TIMEOUT") or 120)


@dataclass(frozen=True)
class BaseImageSpec:
    """With neither field set, the default base."""

    image: str | None = None
    """Used as it is."""
    parent: str | None = None
    """Gets the base template on top."""
    is_essential: bool = False
    """Whether the image holds a component, so that nothing else will do."""


@dataclass(frozen=True)
class System:
    """The files that a cell starts from."""

    image: str
    """An image's id; for the local engine, the Python to use."""
    target: Target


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
    """Where the cell sees each mount."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """Some bytes. Raises TransientError if the cell has ended, or is silent for too long."""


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
    return {"CUDA_VISIBLE_DEVICES": gpu.uuid if gpu else "", "LC_ALL": "C.UTF-8"}
