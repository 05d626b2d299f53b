"""Reads a program whose loop is its own: from runs at rising {iterations}, or from the life of one run."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from leakmatrix.measurements.leak.readings import KIB, MIB, ON_GPU, Method, Reading, columns, scale_of
from leakmatrix.measurements.leak.trend import SEGMENTS, Point, Scale, Trend, read_trend
from leakmatrix.model.samples import Lifetime, Peaks, Recording, Site
from leakmatrix.model.units import MEMORY, Resource

MIN_RUNS = 3
MIN_SECONDS = 0.25
"""A gauge tells nothing about a shorter life."""

# Two processes never allocate quite alike, so a ladder's scales are coarser than a loop's.
_LADDER_SCALES = {
    "heap": Scale(4 * KIB, 64 * KIB),
    "mapped": Scale(16 * KIB, MIB),
    "device": Scale(256, 1),
    "pinned": Scale(256, 1),
}
_LADDER_GAUGE = Scale(6 * MIB, 2 * MIB)
_LADDER_HANDLES = Scale(4, 1)
_START_UP = re.compile(r"PyImport_|Py_Initialize|dlopen|_dl_|cuInit|cuDevicePrimaryCtxRetain|cuCtxCreate")
_KIND_ORDER = ("flat", "levelled", "unsure", "growing")


def read_sweep(runs: Sequence[Recording], traced: Recording | None) -> list[Reading]:
    """What is allocated once is the same in every run, and drops out of the differences."""
    if len(runs) < MIN_RUNS:
        return []
    counts = [float(run.iterations or 0) for run in runs]
    readings = []
    for (method, resource), processes in _ladders(runs).items():
        scale = _LADDER_SCALES.get(resource, _LADDER_HANDLES)
        scale = _LADDER_GAUGE if (method, resource) == ("gauge", "device") else scale
        judged = []
        for levels in processes:
            ladders = [list(zip(counts, map(float, ladder), strict=True)) for ladder in levels]
            trends = [(_ladder_trend(points, scale), points) for points in ladders]
            judged.append(max(trends, key=lambda pair: _KIND_ORDER.index(pair[0].kind)))
        trend, points = max(judged, key=lambda pair: (_KIND_ORDER.index(pair[0].kind), pair[0].rate))
        sites, overhead = [], 1.0
        if trend.kind == "growing":
            trend = replace(trend, rate=sum(each.rate for each, _ in judged if each.kind == "growing"))
            sites = _ladder_sites(traced, resource, trend.rate) if traced and method == "ledger" else []
            overhead = _ladder_overhead(sites[0], trend.rate) if sites and resource == "heap" else 1
        readings.append(Reading(resource, method, trend, points, sites, overhead))
    return readings


def _ladders(runs: Sequence[Recording]) -> dict[tuple[Method, Resource], list[list[list[int]]]]:
    """For each resource, for each process that every run has, its levels from run to run.

    The level at exit shows what is never freed; the peaks, what is freed only at exit.
    """
    named = []
    for run in runs:
        seen: Counter[str] = Counter()
        named.append({(p.name, seen.update([p.name]), seen[p.name]): p for p in run.processes})
    found: dict[tuple[Method, Resource], list[list[list[int]]]] = {}
    for key in (key for key in named[0] if all(key in processes for processes in named)):
        same = [processes[key] for processes in named]
        for resource in set.intersection(*(set(process.at_exit) for process in same)):
            if resource in ON_GPU and not runs[-1].ledger:
                continue
            ladders = [[process.at_exit[resource] for process in same]]
            peaks = [process.peaks.get(resource) for process in same]
            ladders.append([max(each.highest) if each else 0 for each in peaks])
            if first := peaks[0]:
                ladders.append([_late_peak(each, first.count) if each else 0 for each in peaks])
            found.setdefault(("gauge" if resource in ("fd", "thread") else "ledger", resource), []).append(
                ladders
            )
    for resource in ("device", "fd", "thread"):
        polled = [
            [value for value in run.series.gauge.get(resource, []) if value is not None] for run in runs
        ]
        if all(polled) and not any(each.ending.seconds < MIN_SECONDS for each in runs[-2:]):
            ladder = [max(values) for values in polled]
            found.setdefault(("gauge", resource), [[]])[-1].append(ladder)
    return found


def _late_peak(peaks: Peaks, shortest_run: int) -> int:
    """The peak in the later half of what this run did beyond the shortest, past any peak at start-up."""
    start = (shortest_run + peaks.count) // 2 // peaks.width
    return max(peaks.highest[max(0, min(start, len(peaks.highest) - 1)) :])


def _ladder_trend(points: Sequence[Point], scale: Scale) -> Trend:
    (early_span, early), (span, late) = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(points[-3:])]
    span, early_span = max(span, 1), max(early_span, 1)
    rate, limit = late / span, scale.smallest / span
    if late >= scale.smallest and late > 1.5 * early:  # churn's peak creeps up too, but ever more slowly
        steady = early >= scale.smallest / 8 and rate > 0.7 * early / early_span
        is_late = rate > 1.5 * early / early_span
        return Trend("growing" if steady else "unsure", rate, late, limit, settled=steady and not is_late)
    grown = points[-1][1] - points[0][1]
    return Trend(
        "levelled" if grown > scale.notable else "flat", 0, grown, limit, settled=late < scale.smallest
    )


def _lives(recording: Recording, resource: Resource) -> list[tuple[Site, Lifetime]]:
    """The sites of a resource, without those of a start-up."""
    return [
        (site, site.life)
        for site in recording.sites
        if site.resource == resource and site.life
        if resource not in ("heap", "mapped")
        or not any(_START_UP.match(f.function or "") for f in site.stack)
    ]


def _ladder_sites(traced: Recording, resource: Resource, rate: float) -> list[Site]:
    expected = rate * (traced.iterations or 0)
    fitting = [(site, life) for site, life in _lives(traced, resource) if life.peak <= 2.5 * expected]
    ranked = sorted(fitting, key=lambda pair: (_is_still_rising(pair[1]), pair[1].peak), reverse=True)
    return [site for site, life in ranked if life.peak >= expected / 50]


def _ladder_overhead(site: Site, rate: float) -> float:
    """Known only when the site's blocks, with glibc's header and rounding, make up the rate."""
    assert site.life
    block = site.life.peak / max(1, site.life.highs)
    footprint = max(32, (block + 23) // 16 * 16)
    blocks = rate / footprint
    return footprint / block if block and round(blocks) and abs(blocks - round(blocks)) < 0.02 else 1


def _is_still_rising(life: Lifetime) -> bool:
    """On both clocks, its next high was not overdue when it was freed or the process ended."""
    is_python = life.process.startswith("python")
    wind_down = (50e6, 20_000) if is_python else (15e6, 32)  # an interpreter takes a while to exit
    clocks = zip(life.plateau, life.rising, life.last_gap, wind_down, strict=True)
    return all(plateau <= max(rising / 4, 2.5 * gap) + slack for plateau, rising, gap, slack in clocks)


def read_single_run(recording: Recording) -> list[Reading]:
    """A site leaks if it rose many times, and was still rising at the end."""
    seconds = recording.ending.seconds
    readings = []
    for (method, resource), points in columns(recording, floors=False).items():
        scale = scale_of(method, resource)
        if method == "gauge":
            trend = _gauge_trend(recording, resource, points, scale)
            readings += [Reading(resource, method, trend, points)] if trend else []
            continue
        lives = sorted(_lives(recording, resource), key=lambda pair: -pair[1].peak)
        many = [(site, life) for site, life in lives if _rose_often(life, resource, seconds)]
        rising = [(site, life) for site, life in many if _is_still_rising(life)]
        growth = sum(life.peak for _, life in rising or many)
        trend = Trend("levelled" if many else "flat", growth=growth)
        if rising:
            trend = Trend(
                "growing", sum(life.peak / max(life.rising[0] / 1e9, 1e-6) for _, life in rising), growth
            )
        readings.append(Reading(resource, method, trend, points, [site for site, _ in rising]))
    return readings


def _rose_often(life: Lifetime, resource: Resource, seconds: float) -> bool:
    """A burst of a few allocations is a set-up; the same few, spread over the process's life, are not."""
    is_lifelong = life.rising[0] / 1e9 > max(seconds / 3, MIN_SECONDS)
    fewest = 8 if is_lifelong else 200 if resource == "heap" else 48
    return life.highs >= fewest and (resource not in MEMORY or life.peak >= 4 * KIB)


def _gauge_trend(recording: Recording, resource: Resource, points: list[Point], scale: Scale) -> Trend | None:
    while len(points) > 1 and points[-1][1] < points[-2][1]:  # the process was ending
        points = points[:-1]
    if len(points) >= 2 * SEGMENTS and recording.ending.seconds >= MIN_SECONDS:
        trend = read_trend(points, scale)
        # Setting up CUDA takes device memory in a few steps, for a good part of a short life.
        if resource == "device" and recording.ledger and recording.ending.seconds < 5:
            return None
        return trend
    left_open = max((process.at_exit.get(resource, 0) for process in recording.processes), default=0)
    if resource == "fd":
        return (
            Trend("growing", left_open / max(recording.ending.seconds, 1e-6), left_open)
            if left_open > 128
            else Trend("flat")
        )
    return None
