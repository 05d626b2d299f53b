"""Versions are text. This module orders them and matches them against conditions such as ">=9.14"."""

import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

Cell = Mapping[str, str]
"""A cell maps each axis to a version, spelled as in the matrix file."""

Selector = Mapping[str, Sequence[str]]
"""A selector maps axes to conditions. A cell matches if one of the conditions holds on every axis."""

LATEST = "latest"

_CLAUSE = re.compile(r"(>=|<=|==|!=|>|<)?\s*[vV]?(\d[\w.+-]*?)(?:\.[*xX])?", re.ASCII)
_STAGES = {"dev": -4, "a": -3, "alpha": -3, "b": -2, "beta": -2, "rc": -1, "post": 1}
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


@lru_cache(maxsize=4096)
def numbers(version: str) -> tuple[int, ...]:
    """Returns the leading dotted numbers: (10, 14, 1) for "v10.14.1.post1", () for "nightly"."""
    found = re.match(r"[vV]?(\d{1,18}(?:\.\d{1,18})*)", version, re.ASCII)
    return tuple(int(part) for part in found[1].split(".")) if found else ()


def sort_key(version: str) -> tuple[tuple[float, ...], int, int]:
    """Sorts the oldest first. Names without a number come last and, in a stable sort, keep their order."""
    if not numbers(version):
        return (math.inf,), 0, 0
    stage = re.search(rf"\d[.~-]?({'|'.join(_STAGES)})\.?(\d{{0,18}})$", version)
    return (numbers(version), _STAGES[stage[1]], int(stage[2] or 0)) if stage else (numbers(version), 0, 0)


def is_floating(version: str) -> bool:
    """Returns whether this is `latest` or a range, which names a different release as time passes."""
    return version == LATEST or version.startswith(("<", ">", "!=", "=="))


@lru_cache(maxsize=4096)
def clauses(condition: str) -> Sequence[tuple[str, str]] | None:
    """Returns the (operator, version) pairs of ">=9,<10", or None if the text is not a numeric condition."""
    found = [_CLAUSE.fullmatch(part.strip()) for part in condition.split(",")]
    return [(part[1] or "==", part[2]) for part in found if part] if all(found) else None


@lru_cache(maxsize=1 << 16)
def matches(version: str, condition: str, *, newest: bool = False) -> bool:
    """Returns whether a version meets a condition, compared only as far as the condition is spelled.

    So 9.14.2 meets both "9.14" and "<=9.14". With `newest`, a short version stands for the last
    release of its series: 12 then meets ">=12.4".
    """
    if version == condition:
        return True
    have, parts = numbers(version), clauses(condition)
    if not have or parts is None:
        return False
    for sign, text in parts:
        bound = numbers(text)
        if sign in ("==", "!=") and not re.fullmatch(r"[\d.]+", text):
            holds = _OPERATORS[sign](version, text)
        else:
            padded = (*have, *[math.inf if newest else 0] * len(bound))
            holds = _OPERATORS[sign](padded[: len(bound)], bound)
        if not holds:
            return False
    return True


def select(listed: Iterable[str], conditions: Sequence[str]) -> list[str]:
    """Returns the listed versions that the conditions name. If 1.0 is listed, it does not name 1.0.1."""
    listed = dict.fromkeys(listed)
    named = {version for condition in conditions for version in named_by(condition, listed)}
    return [version for version in listed if version in named]


def named_by(condition: str, listed: Collection[str]) -> list[str]:
    return [condition] if condition in listed else [v for v in listed if matches(v, condition)]


def cell_matches(cell: Cell, selector: Selector, *, newest: bool = False) -> bool:
    """Returns whether the cell has every axis of the selector, at a version that it accepts."""
    return all(
        axis in cell and any(matches(cell[axis], condition, newest=newest) for condition in conditions)
        for axis, conditions in selector.items()
    )


def describe(cell: Cell) -> str:
    """Formats a cell like "cuda 12.4, cudnn 9.14"."""
    return ", ".join(f"{axis} {version}" for axis, version in cell.items())
