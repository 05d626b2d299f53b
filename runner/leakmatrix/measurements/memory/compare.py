"""Compares the peaks of two results; see docs/memory.md."""

from collections.abc import Iterator, Sequence
from statistics import median_high

from leakmatrix.measurements.memory.peaks import DEVICE, RESIDENT, amounts, by_kind, highest
from leakmatrix.model.differences import Difference, Kind
from leakmatrix.model.results import Memory, Result
from leakmatrix.model.units import MIB, size

RISE = 1.05
"""The peaks of a steady case repeat within 1%, and a smaller rise than this decides no upgrade."""
_MIN_BYTES = {DEVICE: 4 * MIB, RESIDENT: 8 * MIB}
"""The driver takes 2 MiB at a time, and a few more imported modules take some megabytes."""
_MIN_POOL_BYTES = MIB
"""A pool counts its bytes exactly, but less than this fills no card."""


def memory_differences(before: Result, after: Result) -> Iterator[Difference]:
    if not (before.memory and after.memory):
        return
    steps = min(before.memory.steps or 0, after.memory.steps or 0)
    old, new = _rounds(before.memory, steps), _rounds(after.memory, steps)
    whole_old, whole_new = _rounds(before.memory), _rounds(after.memory)
    for what in whole_old | whole_new:
        if what not in old or what not in new:
            yield Difference("unmeasured", f"has no peak {what} {'after' if what in old else 'before'}")
        elif what == DEVICE and before.gpu != after.gpu:
            yield Difference(
                "unmeasured", f"was weighed on different GPU models ({before.gpu} and {after.gpu})"
            )
        elif (kind := _kind(what, old[what], new[what])) == _kind(what, whole_old[what], whole_new[what]):
            yield _difference(kind, what, whole_old[what], whole_new[what])
        elif kind == "unchanged" and (after.memory.steps or 0) > steps:
            remark = (
                f", but in more steps than the {steps:,} before. Set `iterations` to compare like with like"
            )
            yield _difference("ambiguous", what, whole_old[what], whole_new[what], remark)
        else:
            yield _difference(kind, what, old[what], new[what], f" in the first {steps:,} steps")


def _rounds(memory: Memory, steps: int = 0) -> dict[str, list[int]]:
    """Returns each round's peaks. A leak raises them with every step, so `steps` takes them back to there."""
    last = amounts(highest(memory))
    then = next((amounts(each) for each in memory.earlier if 0 < steps <= (each.steps or 0)), last)
    rounds = by_kind(memory.rounds)
    return {
        what: [each + peak - last[what] for each in rounds.get(what, [last[what]])]
        for what, peak in then.items()
        if what in last
    }


def _kind(what: str, old: Sequence[int], new: Sequence[int]) -> Kind:
    """A change counts only if every round of one side lies clearly above every round of the other."""
    low, high = sorted((old, new), key=median_high)
    needed = max((RISE - 1) * median_high(low), _MIN_BYTES.get(what, _MIN_POOL_BYTES))
    if median_high(high) - median_high(low) < needed:
        return "unchanged"
    if min(high) - max(low) < needed / 2:
        return "ambiguous"
    return "more memory" if high is new else "less memory"


def _difference(
    kind: Kind, what: str, old: Sequence[int], new: Sequence[int], remark: str = ""
) -> Difference:
    before, after = median_high(old), median_high(new)
    if kind == "ambiguous" and not remark:
        spans = [f"{size(min(peaks))} to {size(max(peaks))}" for peaks in (new, old)]
        text = f"peaks at {spans[0]} {what}, and before at {spans[1]}"
    else:
        change = f"{after / before:.2f}x the {size(before)}" if before > 0 else "against none"
        text = f"peaks at {size(after)} {what}, {change} before{remark}"
    if min(old) <= 0:
        return Difference(kind, text)
    return Difference(kind, text, after / before, (min(new) / max(old), max(new) / min(old)))
