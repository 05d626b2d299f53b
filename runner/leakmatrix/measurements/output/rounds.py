"""Joins what several fresh processes returned, and so learns how much each value varies on one stack."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from leakmatrix.model.outputs import Blocks, Value

Steps = Sequence[Sequence[Value]]
"""What one process returned in each step."""


def agree(rounds: Sequence[Steps]) -> bool:
    return all(step == steps[0] for steps in zip(*rounds, strict=False) for step in steps)


def join_rounds(rounds: Sequence[Steps]) -> list[list[Value]]:
    """Keeps the steps that every process reached. A step that repeats the one before is left empty."""
    joined = []
    for step in zip(*rounds, strict=False):
        places: dict[str, list[Value]] = defaultdict(list)
        for value in (value for values in step for value in values):
            places[value.where].append(value)
        joined.append([_join(places[value.where], len(rounds)) for value in step[0]])
    # The first step is stored in more detail, so the second cannot stand on it.
    return [[] if at > 1 and step == joined[at - 1] else step for at, step in enumerate(joined)]


def _join(values: Sequence[Value], rounds: int) -> Value:
    first = values[0]
    forms = {(v.type, len(v.numbers), bool(v.blocks), v.precision and v.text) for v in values}
    if len(values) < rounds or len(forms) > 1:
        return Value(where=first.where, type=first.type, is_steady=False)
    digests = list(dict.fromkeys(digest for value in values for digest in value.digests))
    if len(digests) < 2 or not first.numbers:
        return first.model_copy(update={"digests": digests})
    numbers, spread = _mean_and_spread([value.numbers for value in values])
    joined = first.model_copy(update={"digests": digests, "numbers": numbers, "spread": spread})
    if not first.blocks:
        return joined
    blocks = [value.blocks for value in values if value.blocks]
    sums, spread = _mean_and_spread([each.sums for each in blocks])
    weighted, _ = _mean_and_spread([each.weighted for each in blocks])
    mean = Blocks(sums=sums, weighted=weighted, sizes=first.blocks.sizes, spread=spread)
    return joined.model_copy(update={"blocks": mean})


def _mean_and_spread(rows: Sequence[Sequence[float]]) -> tuple[list[float], list[float]]:
    """An element on which all agree keeps its exact value."""
    offsets = np.array(rows) - rows[0]
    spread = [float(f"{deviation:.2g}") for deviation in offsets.std(axis=0, ddof=1)]
    return (rows[0] + offsets.mean(axis=0)).tolist(), spread
