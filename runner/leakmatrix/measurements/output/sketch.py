"""Reduces what one process returned in one step to a bounded number of values."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leakmatrix.measurements.output.records import Header, Part
from leakmatrix.model.outputs import Blocks, Value

REST = "the rest of the output"
"""The values beyond a step's limit are gathered under this name."""

_NUMBERS_PER_BLOCK = 4
_MIN_NUMBERS, _MIN_CHARS = 8, 80
"""Each value gets at least this much, however many share the step."""
_MAX_NAME_CHARS = 200
_LARGEST = 1e100
"""Elements are clipped to this, so that their squares and sums stay finite. The digest is still exact."""


@dataclass(frozen=True)
class Budget:
    """How much of one step is stored."""

    values: int
    numbers: int
    chars: int


FIRST_STEP = Budget(values=48, numbers=1024, chars=4000)
"""The scores of a thousand classes are stored whole, in about 20 KB."""
LATER_STEP = Budget(values=12, numbers=128, chars=400)
"""Later steps only have to show an error that the first does not have."""


def sketch(parts: Sequence[Part], budget: Budget) -> list[Value]:
    if len(parts) > budget.values:
        parts = [*parts[: budget.values], *_gathered(parts[budget.values :])]
    arrays = sum(math.prod(part.header.shape) > _MIN_NUMBERS for part in parts)
    texts = sum(part.header.content == "text" for part in parts)
    numbers = max(_MIN_NUMBERS, budget.numbers // max(1, arrays))
    chars = max(_MIN_CHARS, budget.chars // max(1, texts))
    return [_value(part, numbers, chars) for part in parts]


def block_length(value: Value) -> int:
    assert value.blocks
    return math.ceil(math.prod(value.shape) / len(value.blocks.sums))


def sampled_place(block: int, value: Value) -> int:
    """The place moves from part to part, so that the samples do not all fall into one row or channel."""
    length = block_length(value)
    return min(block * length + block * 7919 % length, math.prod(value.shape) - 1)


def signs(length: int) -> Any:
    """They come from a hash, because stored sums must match those of any later NumPy."""
    bits = np.frombuffer(hashlib.shake_128(b"leakmatrix").digest(math.ceil(length / 8)), np.uint8)
    return np.unpackbits(bits)[:length] * 2.0 - 1


def index_of(place: int, shape: Sequence[int]) -> str:
    return str([int(index) for index in np.unravel_index(place, shape)]) if shape else ""


def _gathered(parts: Sequence[Part]) -> list[Part]:
    """Joins numbers of one type into one array, and all texts and all types into one text each."""
    groups: dict[tuple[Any, str], list[bytes]] = defaultdict(list)
    counts: dict[tuple[Any, str], int] = defaultdict(int)
    for part in parts:
        header = part.header
        groups["text", "layout"].append(f"{header.where} is {header.type}\n".encode())
        if header.content == "text":
            groups["text", "text"].append(part.data + b"\n")
        elif header.content not in (None, "unread"):
            groups[header.content, header.content].append(part.data)
            counts[header.content, header.content] += math.prod(header.shape)
    joined = []
    for (content, kind), pieces in groups.items():
        shape = [] if content == "text" else [counts[content, kind]]
        precisions = {p.header.precision for p in parts if p.header.content == content}
        precision = precisions.pop() if len(precisions) == 1 else None
        header = Header(
            where=f"{REST} ({kind})",
            type=f"{kind}{shape or ''}",
            content=content,
            shape=shape,
            precision=precision,
        )
        joined.append(Part(header, b"".join(pieces)))
    return joined


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _short(name: str) -> str:
    return name if len(name) <= _MAX_NAME_CHARS else f"{name[:_MAX_NAME_CHARS]}…{_digest(name.encode())}"


def _value(part: Part, max_numbers: int, max_chars: int) -> Value:
    header = part.header
    value = Value(where=_short(header.where), type=_short(header.type))
    if header.content in (None, "unread"):
        return value
    update: dict[str, Any] = {"digests": [_digest(part.data)]}
    if header.content == "text":
        text = part.data[: 4 * max_chars + 4].decode(errors="replace")
        return value.model_copy(update=update | {"text": text[:max_chars] + "…" * (len(text) > max_chars)})
    elements = _elements(part)
    update |= {"precision": header.precision or header.content, "shape": header.shape}
    update["text"] = _not_finite(elements, header.shape)
    np.clip(np.nan_to_num(elements, copy=False, posinf=0, neginf=0), -_LARGEST, _LARGEST, out=elements)
    if len(elements) <= max_numbers:
        return value.model_copy(update=update | {"numbers": elements.tolist()})
    value = value.model_copy(update=update | {"blocks": _blocks(elements, max_numbers // _NUMBERS_PER_BLOCK)})
    assert value.blocks
    places = [sampled_place(block, value) for block in range(len(value.blocks.sums))]
    return value.model_copy(update={"numbers": elements[places].tolist()})


def _elements(part: Part) -> Any:
    with np.errstate(invalid="ignore"):  # A signalling NaN is still only a NaN.
        if part.header.content == "bfloat16":
            upper_halves = np.frombuffer(part.data, np.uint16).astype(np.uint32) << 16
            return upper_halves.view(np.float32).astype(np.float64)
        return np.frombuffer(part.data, str(part.header.content)).astype(np.float64)


def _not_finite(elements: Any, shape: Sequence[int]) -> str | None:
    if np.isfinite(elements).all():
        return None
    found = []
    for name, test in (("NaN", np.isnan), ("inf", np.isposinf), ("-inf", np.isneginf)):
        places = np.flatnonzero(test(elements))
        if len(places) > 1:
            span = f"from {index_of(places[0], shape)} to {index_of(places[-1], shape)}"
            found.append(f"{name} in {len(places):,} places {span}")
        elif len(places):
            found.append(f"{name} at {index_of(places[0], shape)}" if shape else name)
    return " and ".join(found)


def _blocks(elements: Any, count: int) -> Blocks:
    length = math.ceil(len(elements) / count)
    sign = signs(length)
    weight = sign * np.sqrt(np.arange(1, length + 1))
    parts = [elements[start : start + length] for start in range(0, len(elements), length)]
    return Blocks(
        sums=[float((part * sign[: len(part)]).sum()) for part in parts],
        weighted=[float((part * weight[: len(part)]).sum()) for part in parts],
        sizes=[float(f"{math.sqrt(np.square(part).mean()):.3g}") for part in parts],
    )
