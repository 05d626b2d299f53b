"""Where the ledger and a gauge both see growth, but not the same, the larger counts."""

from collections.abc import Sequence
from dataclasses import replace

from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.model.resources import MEMORY, ON_GPU, Resource
from leakmatrix.model.samples import Recording
from leakmatrix.model.units import amount

_MIN_RATIOS: dict[Resource, float] = {"heap": 1.1, "mapped": 1.1, "device": 2.5}
"""A gauge's rate is good to 10%. The driver also rounds a block up, often to twice its size."""
_MAX_DEVICE_ROUNDING = 600
"""The driver takes 512 B even for one byte. Where only blocks leak, any ratio up to that may be rounding."""
_ONLY_BEYOND_LEDGER = ("heap", "mapped")
"""The gauges of these hold only what the ledger does not account for."""


def larger_growth(readings: Sequence[Reading], recording: Recording) -> list[Reading]:
    """Replaces a ledger's reading by the gauge's, with the ledger's sites, where that is clearly larger."""
    growing = {(r.method, r.resource): r for r in readings if r.trend.kind == "growing"}
    found = list(readings)
    for resource, ratio in _MIN_RATIOS.items() if recording.coverage else ():
        ledger, gauge = growing.get(("ledger", resource)), growing.get(("gauge", resource))
        if not ledger or not gauge:
            continue
        trend, counted = gauge.trend, ledger.trend.rate / ledger.overhead
        if resource in _ONLY_BEYOND_LEDGER:
            trend = replace(trend, rate=trend.rate + counted, growth=trend.growth + ledger.trend.growth)
        elif not any(
            method == "ledger" and name in ON_GPU and name not in MEMORY for method, name in growing
        ):
            ratio = _MAX_DEVICE_ROUNDING
        if trend.rate > ratio * counted:
            found = [reading for reading in found if reading is not ledger and reading is not gauge]
            found.append(replace(gauge, trend=trend, sites=ledger.sites, counted=counted))
    return found


def remarks(readings: Sequence[Reading]) -> str:
    """Returns the sentences that follow a verdict's reason, each after a space."""
    sentences = [
        f" The ledger counted only {amount(r.resource, r.counted)} of it; the rest was weighed."
        for r in readings
        if r.counted is not None
    ]
    if any(r.filling and r.trend.kind == "unsure" for r in readings):
        sentences.append(
            " It is filling memory that it allocated earlier, which may be a buffer or an arena."
        )
    return "".join(sentences)
