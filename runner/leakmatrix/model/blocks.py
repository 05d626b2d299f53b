"""What became of the heap blocks that a library allocated, in a short stretch in which all were followed."""

from leakmatrix.model.record import Record
from leakmatrix.model.results import Frame


class Release(Record):
    """One way in which blocks were freed."""

    stack: list[Frame]
    """The frame in which the library was entered, and its caller. It is empty if the library was not."""
    same_caller: bool
    """Whether everything outside the library was as it had been when the blocks were allocated."""
    blocks: int


class Origin(Record):
    """Call stacks that allocated under one call of a library, and whose blocks fared alike."""

    stack: list[Frame]
    """The frame in which the library was entered, and its nearest callers."""
    python_line: str | None
    in_driver: bool
    """Whether the CUDA driver allocated the blocks."""
    stacks: int
    kept: int
    """How many blocks of each stack were alive at the end."""
    releases: list[Release]


class BlockLog(Record):
    origins: list[Origin]
    iterations: int
    """How many iterations ended in the stretch. It is 0 for a program, whose loop is not seen."""
