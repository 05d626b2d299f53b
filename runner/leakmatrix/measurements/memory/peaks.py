"""Sums up the peaks of several rounds."""

from collections.abc import Sequence
from statistics import median_high

from leakmatrix.model.pools import pool_title
from leakmatrix.model.results import Memory, PeakLevels
from leakmatrix.model.units import MIB, size

DEVICE, RESIDENT = "of GPU memory", "of resident memory"

_SAME_SHARE, _SAME_BYTES = 0.01, MIB
"""Two peaks that differ by less than either are the same: page tables and allocators move them so much."""


def amounts(levels: PeakLevels) -> dict[str, int]:
    """Returns the peaks that were measured, each by the words that follow its size in a sentence."""
    found = {DEVICE: levels.device, RESIDENT: levels.resident}
    found |= {f"in {pool_title(name)}": peak for name, peak in levels.pools.items()}
    return {what: peak for what, peak in found.items() if peak is not None}


def highest(memory: Memory) -> PeakLevels:
    return PeakLevels(
        steps=memory.steps, device=memory.peak_device, resident=memory.peak_resident, pools=memory.peak_pools
    )


def by_kind(rounds: Sequence[PeakLevels]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for levels in rounds:
        for what, peak in amounts(levels).items():
            found.setdefault(what, []).append(peak)
    return found


def agree(rounds: Sequence[PeakLevels]) -> bool:
    return all(
        max(peaks) - min(peaks) <= max(_SAME_SHARE * max(peaks), _SAME_BYTES)
        for peaks in by_kind(rounds).values()
    )


def _typical(rounds: Sequence[PeakLevels]) -> PeakLevels:
    def middle(peaks: Sequence[int | None]) -> int | None:
        return median_high(known) if (known := [peak for peak in peaks if peak is not None]) else None

    names = sorted({name for levels in rounds for name in levels.pools})
    return PeakLevels(
        steps=rounds[0].steps,
        device=middle([levels.device for levels in rounds]),
        resident=middle([levels.resident for levels in rounds]),
        pools={name: middle([levels.pools.get(name) for levels in rounds]) or 0 for name in names},
    )


def summarize(rounds: Sequence[Sequence[PeakLevels]]) -> Memory | None:
    """Each round has its peaks after ever more steps. All count up to where the shortest one ended."""
    stages = list(zip(*rounds, strict=False))
    *before, last = map(_typical, stages)
    if not amounts(last):
        return None
    earlier: list[PeakLevels] = []
    for levels in reversed(before):
        if not agree([levels, earlier[0] if earlier else last]):
            earlier.insert(0, levels)
    return Memory(
        peak_device=last.device,
        peak_resident=last.resident,
        peak_pools=last.pools,
        steps=last.steps,
        rounds=[levels.model_copy(update={"steps": None}) for levels in stages[-1]],
        earlier=earlier,
    )


def describe(memory: Memory) -> str:
    *most, last = [f"{size(peak)} {what}" for what, peak in amounts(highest(memory)).items()]
    return f"It peaks at {', '.join(most)}{' and ' if most else ''}{last}."
