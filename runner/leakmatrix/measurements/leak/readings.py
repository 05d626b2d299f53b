"""What each way of measuring says about each resource."""

from dataclasses import dataclass, field
from typing import Literal

from leakmatrix.measurements.leak.trend import Point, Scale, Trend
from leakmatrix.model.resources import ON_GPU, Resource
from leakmatrix.model.samples import Recording, Site
from leakmatrix.model.units import KIB, MIB

Method = Literal["ledger", "gauge"]


MIN_SECONDS = 0.25
"""A gauge is polled too rarely to tell anything about a shorter run."""

_SCALES: dict[tuple[Method, str], Scale] = {
    ("ledger", "heap"): Scale(2 * KIB, 32 * KIB),  # the driver itself gains some hundred bytes as it runs
    ("ledger", "mapped"): Scale(12 * KIB, 64 * KIB),
    ("gauge", "heap"): Scale(256 * KIB, MIB),  # malloc's per-thread caches count as in use
    ("gauge", "mapped"): Scale(MIB, 8 * MIB),
    ("gauge", "device"): Scale(6 * MIB, 2 * MIB),  # NVML moves in steps of 2 MiB
}
_HANDLES = Scale(3, 1)


def scale_of(method: Method, resource: Resource) -> Scale:
    return _SCALES.get((method, resource), _HANDLES)


@dataclass(frozen=True)
class Reading:
    resource: Resource
    method: Method
    trend: Trend
    points: list[Point] = field(default_factory=list)
    """For the chart."""
    sites: list[Site] = field(default_factory=list)
    """Those that account for the growth, the largest first."""
    overhead: float = 1
    """What the allocator takes for each byte that is asked of it."""


def columns(recording: Recording, *, floors: bool) -> dict[tuple[Method, Resource], list[Point]]:
    """Each series that was really measured. A floor belongs to the start of its window."""
    series = recording.series
    starts = [0, *(x + 1 for x in series.x[:-1])] if floors else series.x
    found: dict[tuple[Method, Resource], list[Point]] = {}
    for resource, levels in series.ledger.items():
        if recording.ledger or resource not in ON_GPU:
            found["ledger", resource] = list(zip(starts, levels, strict=False))
    for resource, values in series.gauge.items():
        points: list[Point] = [(x, y) for x, y in zip(series.x, values, strict=True) if y is not None]
        if len(points) > 0.75 * len(values):
            found["gauge", resource] = points
    return {key: points for key, points in found.items() if points}
