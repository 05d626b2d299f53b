"""How two results of one case can differ."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "crash", "new leak", "worse leak", "slower", "unmeasured", "ambiguous",
    "fixed", "smaller leak", "faster", "slightly slower", "unchanged",
]  # fmt: skip
"""Gravest first."""


WORSE: tuple[Kind, ...] = ("crash", "new leak", "worse leak", "slower")


BETTER: tuple[Kind, ...] = ("fixed", "smaller leak", "faster")


@dataclass(frozen=True)
class Difference:
    kind: Kind
    text: str
    """A phrase that can follow the case's name."""
    ratio: float | None = None
    """For a measured quantity, its value after over its value before."""
    interval: tuple[float, float] | None = None
    """The confidence interval of `ratio`."""
