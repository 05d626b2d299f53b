"""Holds what each way of measuring says about each resource."""

from dataclasses import dataclass, field
from typing import Literal

from leakmatrix.measurements.leak.trend import Point, Scale, Trend
from leakmatrix.model.resources import ON_GPU, Resource
from leakmatrix.model.samples import Recording, Site
from leakmatrix.model.units import KIB, MIB

Method = Literal["ledger", "gauge"]


MIN_SECONDS = 0.25
"""A gauge is polled too rarely to tell anything about a shorter run."""

MIN_SHARE_READ = 0.75
"""A gauge with more gaps than that is not used."""

_SCALES: dict[tuple[Method, str], Scale] = {
    ("ledger", "heap"): Scale(2 * KIB, 32 * KIB),  # The driver itself gains some hundred bytes as it runs.
    ("ledger", "mapped"): Scale(12 * KIB, 64 * KIB),  # That is three pages.
    ("gauge", "heap"): Scale(256 * KIB, MIB),  # malloc's per-thread caches count as in use.
    ("gauge", "mapped"): Scale(MIB, 8 * MIB),  # A thread's stack takes 8 MiB.
    ("gauge", "device"): Scale(6 * MIB, 2 * MIB),  # NVML moves in steps of 2 MiB.
}
_HANDLES = Scale(3, 1)
"""One or two more handles may be made lazily; three in the judged half are not."""


def scale_of(method: Method, resource: Resource) -> Scale:
    return _SCALES.get((method, resource), _HANDLES)


@dataclass(frozen=True)
class Reading:
    resource: Resource
    method: Method
    trend: Trend
    points: list[Point] = field(default_factory=list)
    """These are for the chart."""
    sites: list[Site] = field(default_factory=list)
    """These account for the growth, the largest first."""
    overhead: float = 1
    """The allocator takes this much for each byte that is asked of it."""
    counted: float | None = None
    """This is the ledger's rate, where the gauge's was larger and has replaced it."""
    filling: bool = False
    """The growth lies in memory that was allocated earlier, so only a longer run tells whether it ends."""


def counted(recording: Recording) -> list[Resource]:
    """Returns the resources that the ledger really counted. Those of the GPU need CUPTI."""
    return [resource for resource in recording.series.ledger if recording.ledger or resource not in ON_GPU]


def columns(recording: Recording, *, floors: bool) -> dict[tuple[Method, Resource], list[Point]]:
    """Returns each series that was really measured, but resident memory, which resident.py reads.

    A floor belongs to the start of its window.
    """
    series = recording.series
    starts = [0, *(x + 1 for x in series.x[:-1])] if floors else series.x
    found: dict[tuple[Method, Resource], list[Point]] = {}
    for resource in counted(recording):
        found["ledger", resource] = list(zip(starts, series.ledger[resource], strict=False))
    for resource, values in series.gauge.items():
        points: list[Point] = [(x, y) for x, y in zip(series.x, values, strict=True) if y is not None]
        if len(points) > MIN_SHARE_READ * len(values) and resource != "resident":
            found["gauge", resource] = points
    return {key: points for key, points in found.items() if points}
