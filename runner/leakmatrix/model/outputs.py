"""What is stored of the values that a case's steps return; see docs/output.md."""

from leakmatrix.model.record import Record


class Blocks(Record):
    """Sums up an array that is too large to store. Each list has one entry for each of its equal parts."""

    sums: list[float]
    """The sum of the part's elements, each with a fixed random sign."""
    weighted: list[float]
    """The same sum, with each element times the square root of its place in the part, counted from 1."""
    sizes: list[float]
    """The root mean square of the part's elements."""
    spread: list[float] = []
    """The standard deviation of `sums` between fresh processes. It is empty if they all agree."""


class Value(Record):
    """One container, text, number or array in what a step returned."""

    where: str
    """Its place, such as "output[0]['logits']"."""
    type: str
    """Such as "dict", "int" or "torch float32[8, 720]"."""
    is_steady: bool = True
    """Whether every fresh process gave a value of this type here."""
    digests: list[str] = []
    """One for each different content that the processes gave. A container has none."""
    text: str | None = None
    """The start of a text. For numbers, it says which are not finite; those are stored as 0."""
    precision: str | None = None
    """For numbers, the element type that chooses their tolerance."""
    shape: list[int] = []
    numbers: list[float] = []
    """The mean of each element over the processes. With `blocks`, there is one element from each part."""
    spread: list[float] = []
    """The standard deviation of each of `numbers`. It is empty if the processes agree."""
    blocks: Blocks | None = None


class Output(Record):
    """What the first steps returned, in several fresh processes."""

    summary: str
    """The types and shapes of the first step's result, in a few words."""
    rounds: int = 0
    steps: list[list[Value]] = []
    """An empty step returned the same as the one before it."""
    unread: list[str] = []
    """The places of objects whose content could not be read, so that only their types are compared."""
    rtol: float | None = None
    atol: float | None = None
    """The case's own tolerances. Where one is null, each element type has its default."""
