"""What the recorder remembers of one marker between its samples."""

from typing import List

from .barrier import Barrier
from .levels import HEAP

_SAMPLES_PER_DOUBLING = 24
"""Samples are then about 3% of the loop apart, as in a step case."""
_DOUBLINGS_KEPT = 3
"""Growth over two doublings of the turns in a row is worth a closer look."""


class Progress:
    def __init__(self, seconds: float, barrier: Barrier) -> None:
        self.started, self.barrier = seconds, barrier
        self.has_grown = False
        self.was_collected = False
        """Garbage has been collected since its first turn, so none is left of what ran before it."""
        self.next_window = 0
        """The turn from which it may have its next window. It is 0 before the first."""
        self._next_sample = 0
        self._floors: List[int] = []
        self._doublings: List[List[int]] = []
        """The levels at the last few powers of two."""
        self._next_doubling = 0

    def note(self, levels: List[int]) -> None:
        self._floors = [*map(min, levels, self._floors or levels)]

    def is_sample_due(self, turns: int) -> bool:
        return turns >= self._next_sample

    def take_floors(self, turns: int, levels: List[int]) -> List[int]:
        """Returns the lowest levels since the last sample, and begins the next with these levels."""
        self.note(levels)
        floors, self._floors = self._floors, levels
        self._next_sample = min(turns + max(1, turns // _SAMPLES_PER_DOUBLING), 1 << turns.bit_length())
        return floors

    def is_growing(self, turns: int, levels: List[int]) -> bool:
        """Answers only at each power of two, or just after it if other threads took that turn.

        A leak gains more in each doubling, and a warm-up less.
        """
        if turns < self._next_doubling:
            return False
        self._next_doubling = 1 << turns.bit_length()
        self._doublings = [*self._doublings, levels][-_DOUBLINGS_KEPT:]
        columns = zip(*self._doublings) if len(self._doublings) == _DOUBLINGS_KEPT else ()
        growing = any(0 < b - a <= c - b for a, b, c in columns)
        self.has_grown |= growing
        return growing

    def growth(self) -> int:
        return max(last - first for first, last in zip(self._doublings[0], self._doublings[-1]))

    def heap_per_turn(self, turns: int) -> float:
        return (self._doublings[-1][HEAP] - self._doublings[-2][HEAP]) / (turns / 2)
