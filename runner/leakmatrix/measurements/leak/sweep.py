"""Reads a program from its runs at rising {iterations}."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from leakmatrix.measurements.leak.lifetimes import is_still_rising, lifetimes
from leakmatrix.measurements.leak.readings import MIN_SECONDS, Method, Reading
from leakmatrix.measurements.leak.trend import Point, Scale, Trend
from leakmatrix.model.resources import ON_GPU, Resource
from leakmatrix.model.samples import Peaks, Recording, Site
from leakmatrix.model.units import KIB, MIB

MIN_RUNS = 3

# Two processes never allocate quite alike, so a sweep's scales are coarser than a loop's.
_SWEEP_SCALES = {
    "heap": Scale(4 * KIB, 64 * KIB),
    "mapped": Scale(16 * KIB, MIB),
    "device": Scale(256, 1),
    "pinned": Scale(256, 1),
}
_SWEEP_GAUGE = Scale(6 * MIB, 2 * MIB)
_SWEEP_HANDLES = Scale(4, 1)
_KIND_ORDER = ("flat", "levelled", "unsure", "growing")


def read_sweep(runs: Sequence[Recording], traced: Recording | None) -> list[Reading]:
    """What is allocated once is the same in every run, and drops out of the differences."""
    if len(runs) < MIN_RUNS:
        return []
    counts = [float(run.iterations or 0) for run in runs]
    readings = []
    for (method, resource), processes in _sweeps(runs).items():
        scale = _SWEEP_SCALES.get(resource, _SWEEP_HANDLES)
        scale = _SWEEP_GAUGE if (method, resource) == ("gauge", "device") else scale
        judged = []
        for levels in processes:
            sweeps = [list(zip(counts, map(float, sweep), strict=True)) for sweep in levels]
            trends = [(_sweep_trend(points, scale), points) for points in sweeps]
            judged.append(max(trends, key=lambda pair: _KIND_ORDER.index(pair[0].kind)))
        trend, points = max(judged, key=lambda pair: (_KIND_ORDER.index(pair[0].kind), pair[0].rate))
        sites, overhead = [], 1.0
        if trend.kind == "growing":
            trend = replace(trend, rate=sum(each.rate for each, _ in judged if each.kind == "growing"))
            sites = _sweep_sites(traced, resource, trend.rate) if traced and method == "ledger" else []
            overhead = _sweep_overhead(sites[0], trend.rate) if sites and resource == "heap" else 1
        readings.append(Reading(resource, method, trend, points, sites, overhead))
    return readings


def _sweeps(runs: Sequence[Recording]) -> dict[tuple[Method, Resource], list[list[list[int]]]]:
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
            sweeps = [[process.at_exit[resource] for process in same]]
            peaks = [process.peaks.get(resource) for process in same]
            sweeps.append([max(each.highest) if each else 0 for each in peaks])
            if first := peaks[0]:
                sweeps.append([_late_peak(each, first.count) if each else 0 for each in peaks])
            found.setdefault(("gauge" if resource in ("fd", "thread") else "ledger", resource), []).append(
                sweeps
            )
    for resource in ("device", "fd", "thread"):
        polled = [
            [value for value in run.series.gauge.get(resource, []) if value is not None] for run in runs
        ]
        if all(polled) and not any(each.ending.seconds < MIN_SECONDS for each in runs[-2:]):
            sweep = [max(values) for values in polled]
            found.setdefault(("gauge", resource), [[]])[-1].append(sweep)
    return found


def _late_peak(peaks: Peaks, shortest_run: int) -> int:
    """The peak in the later half of what this run did beyond the shortest, past any peak at start-up."""
    start = (shortest_run + peaks.count) // 2 // peaks.width
    return max(peaks.highest[max(0, min(start, len(peaks.highest) - 1)) :])


def _sweep_trend(points: Sequence[Point], scale: Scale) -> Trend:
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


def _sweep_sites(traced: Recording, resource: Resource, rate: float) -> list[Site]:
    expected = rate * (traced.iterations or 0)
    fitting = [(site, life) for site, life in lifetimes(traced, resource) if life.peak <= 2.5 * expected]
    ranked = sorted(fitting, key=lambda pair: (is_still_rising(pair[1]), pair[1].peak), reverse=True)
    return [site for site, life in ranked if life.peak >= expected / 50]


def _sweep_overhead(site: Site, rate: float) -> float:
    """Known only when the site's blocks, with glibc's header and rounding, make up the rate."""
    assert site.life
    block = site.life.peak / max(1, site.life.highs)
    footprint = max(32, (block + 23) // 16 * 16)
    blocks = rate / footprint
    return footprint / block if block and round(blocks) and abs(blocks - round(blocks)) < 0.02 else 1
