"""Compares the numbers of two values that have one type and shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leakmatrix.measurements.output.sketch import block_length, index_of, sampled_place, signs
from leakmatrix.model.outputs import Value

TOLERANCES = {
    "float64": (1e-7, 1e-7),
    "float32": (1e-5, 1e-5),
    "float16": (2e-3, 1e-3),
    "bfloat16": (1.6e-2, 1e-3),
}
"""These are rtol and atol. They allow for sums in another order. Other types must be equal."""

_DEVIATIONS = 4
"""The means of two sets of eight processes lie this many deviations apart about once in a million times."""
_RANDOM_WALK = 5
"""Errors with random signs add up to this many times their norm less than once in a million times."""
_WHOLE = 1e-4
"""A place is taken to be that of the one changed element if it is this near to a whole number."""
_NOISY = 0.05
"""Numbers whose noise hides an error of this share of their size are too noisy to call."""


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float

    def allows(self, numbers: Any) -> Any:
        return self.atol + self.rtol * np.abs(numbers)


def tolerance_for(old: Value, new: Value, rtol: float | None, atol: float | None) -> Tolerance:
    default = min(TOLERANCES.get(value.precision or "", (0.0, 0.0)) for value in (old, new))
    return Tolerance(default[0] if rtol is None else rtol, default[1] if atol is None else atol)


def changed_numbers(old: Value, new: Value, tolerance: Tolerance) -> str | None:
    """Says where and by how much they differ beyond both the tolerance and their own noise."""
    before, after = np.array(old.numbers), np.array(new.numbers)
    errors = np.abs(after - before)
    is_off = errors > tolerance.allows(before) + _DEVIATIONS * _spread(old.spread, new.spread)
    if is_off.any():
        worst = int(np.argmax(errors * is_off))
        place = sampled_place(worst, new) if new.blocks else worst
        was, now = _distinct(before[worst], after[worst])
        text = f"{now} instead of {was} as {new.where}{index_of(place, new.shape)}"
        if len(errors) == 1:
            return text
        kind = "sampled elements" if new.blocks else "elements"
        return f"{text}; {is_off.sum():,} of {len(errors):,} {kind} differ, by up to {errors[worst]:.3g}"
    if between_samples := _changed_block(old, new, tolerance):
        return between_samples
    is_exact = tolerance == Tolerance(0, 0) and new.precision not in TOLERANCES
    return f"other numbers in {new.where}" if is_exact and len(old.digests) == len(new.digests) == 1 else None


def noise_of(value: Value) -> float:
    """Returns the typical deviation of an element between fresh processes."""
    if value.blocks and value.blocks.spread:
        return _rms(value.blocks.spread) / math.sqrt(block_length(value))
    return _rms(value.spread)


def size_of(value: Value) -> float:
    return _rms(value.blocks.sizes if value.blocks else value.numbers)


def is_too_noisy(value: Value, tolerance: Tolerance) -> bool:
    size = size_of(value)
    return bool(_DEVIATIONS * noise_of(value) > max(_NOISY * size, tolerance.allows(size)))


def _changed_block(old: Value, new: Value, tolerance: Tolerance) -> str | None:
    """Finds an error that lies between the sampled elements."""
    if not (old.blocks and new.blocks):
        return None
    length, total = block_length(new), math.prod(new.shape)
    change = np.array(new.blocks.sums) - old.blocks.sums
    moved = np.array(new.blocks.weighted) - old.blocks.weighted
    noise = _DEVIATIONS * _spread(old.blocks.spread, new.blocks.spread)
    allowed = tolerance.allows(old.blocks.sizes)
    for block in map(int, np.argsort(-np.abs(change))):
        size = abs(change[block]) - noise[block if len(noise) > 1 else 0]
        # No element is larger than the norm of its part, and hardly any is this many times the typical one.
        if size <= allowed[block] * min(_RANDOM_WALK, math.sqrt(length)):
            continue
        start, end = block * length, min((block + 1) * length, total) - 1
        place = (moved[block] / change[block]) ** 2
        if abs(place - round(place)) < _WHOLE and 1 <= round(place) <= end - start + 1:
            error = change[block] * signs(length)[round(place) - 1]
            index = index_of(start + round(place) - 1, new.shape)
            return f"{new.where}{index} {'higher' if error > 0 else 'lower'} by {abs(error):.3g}"
        if size > allowed[block] * _RANDOM_WALK * math.sqrt(length):
            span = f"{index_of(start, new.shape)} and {index_of(end, new.shape)}"
            return f"{new.where} with errors that add up to {abs(change[block]):.3g} between {span}"
    return None


def _spread(old: Sequence[float], new: Sequence[float]) -> Any:
    return np.maximum(old or [0.0], new or [0.0])


def _rms(numbers: Sequence[float]) -> float:
    return math.hypot(*numbers) / math.sqrt(max(1, len(numbers)))


def _distinct(one: float, other: float) -> tuple[str, str]:
    """Writes two numbers with enough digits to tell them apart."""
    if one.is_integer() and other.is_integer() and max(abs(one), abs(other)) < 1 << 53:
        return f"{one:.0f}", f"{other:.0f}"
    digits = next((n for n in range(3, 17) if f"{one:.{n}g}" != f"{other:.{n}g}"), 16) + 1
    return f"{one:.{digits}g}", f"{other:.{digits}g}"
