"""Reads a program from its runs at rising {iterations}."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

from leakmatrix.measurements.leak import resident
from leakmatrix.measurements.leak.lifetimes import is_still_rising, lifetimes
from leakmatrix.measurements.leak.matching import Match, combined, matches
from leakmatrix.measurements.leak.readings import MIN_SECONDS, Method, Reading
from leakmatrix.measurements.leak.trend import Point, Scale, Trend
from leakmatrix.model.resources import ON_GPU, RESOURCES, Resource
from leakmatrix.model.samples import Process, Recording, Site
from leakmatrix.model.units import KIB, MIB

MIN_RUNS = 3
"""Three runs give two rates, and a leak's are alike."""

_SCALES = {
    "heap": Scale(4 * KIB, 64 * KIB),
    "mapped": Scale(16 * KIB, MIB),
    "device": Scale(256, 1),
    "pinned": Scale(256, 1),
    "resident": Scale(4 * MIB, 32 * MIB),
}
"""Two processes never allocate quite alike, so a sweep's scales are coarser than a loop's."""
_DEVICE_GAUGE = Scale(6 * MIB, 2 * MIB)
"""NVML moves in steps of 2 MiB."""
_HANDLES = Scale(4, 1)
"""A program may have a few more handles open in one run than in another."""
_MIN_SPEED_UP = 1.5
"""A leak adds four times as much in each longer run. Churn's peak creeps up too, but ever more slowly."""
_MIN_EARLY_SHARE = 1 / 8
"""A leak that just shows between the last two runs added a quarter of that, less noise, in the two before."""
_STEADY = (0.7, 1.5)
"""The last rate is within these multiples of the one before. A higher one means that the leak began late."""
_SITE_SHARES = (1 / 50, 2.5)
"""A site holds between these shares of the leak. The upper one allows for a vector that has just doubled."""
_WHOLE_BLOCKS = 0.02
"""A rate is a whole number of blocks if it is this close to one."""

_KIND_ORDER = ("flat", "levelled", "unsure", "growing")

Levels = list[int]
"""One level for each run."""


def read_sweep(runs: Sequence[Recording], traced: Recording | None) -> list[Reading]:
    """What is allocated once is the same in every run, and drops out of the differences."""
    if len(runs) < MIN_RUNS:
        return []
    counts = [float(run.iterations or 0) for run in runs]
    matched = matches(runs, MIN_RUNS)
    readings = []
    for (method, resource), processes in _sweeps(runs, matched).items():
        scale = (
            _DEVICE_GAUGE if (method, resource) == ("gauge", "device") else _SCALES.get(resource, _HANDLES)
        )
        trend, points = _sum_of([_strongest(counts, sweeps, scale) for sweeps in processes])
        sites, overhead = [], 1.0
        if trend.kind == "growing":
            sites = _sites(traced, resource, trend.rate) if traced and method == "ledger" else []
            overhead = _overhead(sites[0], trend.rate) if sites and resource == "heap" else 1
        readings.append(Reading(resource, method, trend, points, sites, overhead))
    return readings + _read_resident(counts, matched, runs[-1])


def _points(counts: Sequence[float], levels: Levels) -> list[Point]:
    return list(zip(counts, map(float, levels), strict=True))


def _strongest(counts: Sequence[float], sweeps: Sequence[Levels], scale: Scale) -> tuple[Trend, list[Point]]:
    trends = [(_trend(points, scale), points) for points in (_points(counts, each) for each in sweeps)]
    return max(trends, key=lambda pair: _KIND_ORDER.index(pair[0].kind))


def _sum_of(judged: Sequence[tuple[Trend, list[Point]]]) -> tuple[Trend, list[Point]]:
    """Returns the most alarming of several processes' trends, with the rate of all that grow."""
    trend, points = max(judged, key=lambda pair: (_KIND_ORDER.index(pair[0].kind), pair[0].rate))
    if trend.kind == "growing":
        trend = replace(trend, rate=sum(each.rate for each, _ in judged if each.kind == "growing"))
    return trend, points


def _sweeps(
    runs: Sequence[Recording], matched: Sequence[Match]
) -> dict[tuple[Method, Resource], list[list[Levels]]]:
    """Returns, for each resource and each kind of process, its levels from run to run."""
    found: dict[tuple[Method, Resource], list[list[Levels]]] = {}
    for match in matched:
        for resource in RESOURCES:
            is_known = all(resource in process.at_exit for processes in match for process in processes)
            if is_known and (runs[-1].ledger or resource not in ON_GPU):
                method: Method = "gauge" if resource in ("fd", "thread") else "ledger"
                found.setdefault((method, resource), []).append(_levels(match, resource))
    for resource in ("device", "fd", "thread"):
        polled = [
            [value for value in run.series.gauge.get(resource, []) if value is not None] for run in runs
        ]
        if all(polled) and not any(each.ending.seconds < MIN_SECONDS for each in runs[-2:]):
            sweep = [max(values) for values in polled]
            found.setdefault(("gauge", resource), [[]])[-1].append(sweep)
    return found


def _levels(match: Match, resource: Resource) -> list[Levels]:
    """The level at exit shows what is never freed. The peaks show what is freed only at exit."""
    ways: list[Callable[[Process], int]] = [lambda p: p.at_exit[resource], partial(_peak, resource, None)]
    shortest = next(processes for processes in match if processes)
    if counts := [process.peaks[resource].count for process in shortest if resource in process.peaks]:
        ways.append(partial(_peak, resource, max(counts)))
    return [combined(match, MIN_RUNS, way) for way in ways]


def _peak(resource: Resource, shortest_run: int | None, process: Process) -> int:
    """With `shortest_run`, returns the peak in the later half of what this run allocated beyond that one."""
    if not (peaks := process.peaks.get(resource)):
        return 0
    start = 0 if shortest_run is None else (shortest_run + peaks.count) // 2 // peaks.width
    return max(peaks.highest[max(0, min(start, len(peaks.highest) - 1)) :])


def _trend(points: Sequence[Point], scale: Scale) -> Trend:
    (early_span, early), (span, late) = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(points[-MIN_RUNS:])]
    span, early_span = max(span, 1), max(early_span, 1)
    rate, limit = late / span, scale.smallest / span
    if late >= scale.smallest and late > _MIN_SPEED_UP * early:
        steady = early >= scale.smallest * _MIN_EARLY_SHARE and rate > _STEADY[0] * early / early_span
        is_late = rate > _STEADY[1] * early / early_span
        return Trend("growing" if steady else "unsure", rate, late, limit, settled=steady and not is_late)
    grown = points[-1][1] - points[0][1]
    return Trend(
        "levelled" if grown > scale.notable else "flat", 0, grown, limit, settled=late < scale.smallest
    )


def _rises(levels: Levels) -> Levels:
    return [later - earlier for earlier, later in pairwise(levels)]


def _resident_trend(counts: Sequence[float], match: Match) -> tuple[Trend, list[Point], bool]:
    """Resident memory differs by megabytes from run to run, so only two rates that are alike are believed."""
    explained = [0] * (len(counts) - 1)
    for resource in resident.EXPLAINING:
        most = [max(0, *rises) for rises in zip(*map(_rises, _levels(match, resource)), strict=True)]
        explained = [total + rise for total, rise in zip(explained, most, strict=True)]
    held = _rises(combined(match, MIN_RUNS, lambda process: process.held or 0))
    beyond = [max(0, rise - known) for rise, known in zip(held, explained, strict=True)]
    points = _points(counts, list(accumulate(beyond, initial=0)))
    trend = _trend(points, _SCALES["resident"])
    if trend.kind == "growing" and trend.settled:
        taken = _rises(combined(match, MIN_RUNS, lambda process: process.capacity or 0))[-1] - explained[-1]
        trend, filling = resident.beyond_explained(trend, explained[-1] / (counts[-1] - counts[-2]), taken)
        return trend, points, filling
    kind = trend.kind if trend.kind == "levelled" else "flat"
    return replace(trend, kind=kind, rate=0, limit=max(trend.limit, trend.rate)), points, False


def _read_resident(counts: Sequence[float], matched: Sequence[Match], last: Recording) -> list[Reading]:
    weighed = [match for match in matched if all(any(p.held for p in run) for run in match[-MIN_RUNS:])]
    if not weighed or (last.coverage and last.coverage.sanitized):
        return []
    judged = [_resident_trend(counts, [[p for p in run if p.held] for run in match]) for match in weighed]
    trend, points = _sum_of([(trend, points) for trend, points, _ in judged])
    settled, limit = all(each.settled for each, _, _ in judged), max(each.limit for each, _, _ in judged)
    filling = any(is_filling for _, _, is_filling in judged)
    return [
        Reading("resident", "gauge", replace(trend, settled=settled, limit=limit), points, filling=filling)
    ]


def _sites(traced: Recording, resource: Resource, rate: float) -> list[Site]:
    least, most = (share * rate * (traced.iterations or 0) for share in _SITE_SHARES)
    lives = lifetimes(traced, resource)
    fitting = [(site, life) for site, life in lives if least <= life.peak <= most and not site.pool]
    ranked = sorted(fitting, key=lambda pair: (is_still_rising(pair[1]), pair[1].peak), reverse=True)
    return [site for site, _ in ranked]


def _overhead(site: Site, rate: float) -> float:
    """It is known only when the site's blocks, with glibc's header and rounding, make up the rate."""
    assert site.life
    block = site.life.peak / max(1, site.life.highs)
    footprint = max(32, (block + 23) // 16 * 16)  # glibc adds 8 bytes, rounds up to 16, and takes 32 or more.
    blocks = rate / footprint
    is_whole = block and round(blocks) and abs(blocks - round(blocks)) < _WHOLE_BLOCKS
    return footprint / block if is_whole else 1
