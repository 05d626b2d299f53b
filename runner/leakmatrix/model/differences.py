"""How two results of one case can differ."""

from dataclasses import dataclass
from typing import Literal

from leakmatrix.model.results import Measure

Kind = Literal[
    "crash", "changed output", "new leak", "worse leak", "more memory", "slower", "unmeasured", "ambiguous",
    "fixed", "smaller leak", "less memory", "faster", "slightly slower", "unchanged",
]  # fmt: skip
"""Gravest first."""


WORSE: tuple[Kind, ...] = ("crash", "changed output", "new leak", "worse leak", "more memory", "slower")


BETTER: tuple[Kind, ...] = ("fixed", "smaller leak", "less memory", "faster")


@dataclass(frozen=True)
class Difference:
    kind: Kind
    text: str
    """A phrase that can follow the case's name."""
    ratio: float | None = None
    """For a measured quantity, its value after over its value before."""
    interval: tuple[float, float] | None = None
    """The confidence interval of `ratio`."""
    measure: Measure | None = None
    """The measurement that found it. A failure, or a side that did not run, belongs to none."""
