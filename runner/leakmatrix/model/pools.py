"""What was read from the memory pools of a program's frameworks, raw."""

from typing import Annotated

from pydantic import Field

from leakmatrix.model.record import Record
from leakmatrix.model.resources import Resource

Bytes = Annotated[int, Field(ge=-(1 << 63), le=1 << 63)]

_OWNERS = {"torch": "PyTorch", "cupy": "CuPy", "jax": "JAX", "arrow": "Arrow"}


def pool_title(name: str) -> str:
    """Names a pool for a sentence, such as "PyTorch's pool"."""
    return f"{_OWNERS[name]}'s pool" if name in _OWNERS else f"the pool {name}"


class PoolSeries(Record):
    """One pool over a run. A column is empty, or has a value for each sample: null if a reading failed."""

    name: str
    """The allocator, such as torch. It has one series for each resource that it hands out."""
    resource: Resource
    live: list[Bytes | None] = []
    """What the program holds. It is empty if the pool does not say."""
    reserved: list[Bytes | None] = []
    """What the pool has taken from the driver, live and idle. It is empty if the pool does not say."""
    counted: list[Bytes] = []
    """The ledger's level of the resource at the moment of each reading.

    A loop's own ledger columns are the lowest levels between samples, which `reserved` cannot be taken from.
    """
    backing: Resource | None = None
    """The resource as which the ledger counts the pool's memory, if that is not `resource`."""
    limit: Bytes | None = None
    """The most that the pool may hold, if it has a limit of its own."""
    problem: str | None = None
    """Why the pool could not be read, at the last sample where that happened."""


class PoolLine(Record):
    """A line of the user's code that allocated from a pool during a trace."""

    name: str
    resource: Resource
    python_line: str
    alive: Bytes
    """How much of what it allocated was alive at the end of the trace."""
    gained: Bytes
    """How much more that is than early in the trace. A working set that is only replaced gains nothing."""
    more_blocks: Bytes = 0
    """The same gain, as a number of blocks."""
