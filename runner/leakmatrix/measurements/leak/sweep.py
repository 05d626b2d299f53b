"""Reads a program from its runs at rising {iterations}."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

from leakmatrix.measurements.leak import resident
from leakmatrix.measurements.leak.lifetimes import is_still_rising, lifetimes
from leakmatrix.measurements.leak.matching import Match, combined, matches
from leakmatrix.measurements.leak.pools import PoolReading, without_growth
from leakmatrix.measurements.leak.readings import MIN_SECONDS, Method, Reading
from leakmatrix.measurements.leak.sweep_trend import MIN_RUNS as MIN_RUNS
from leakmatrix.measurements.leak.sweep_trend import (
    Judged,
    Levels,
    heap_noise,
    judge_levels,
    strongest,
    total,
)
from leakmatrix.measurements.leak.trend import Scale
from leakmatrix.model.pools import PoolSeries
from leakmatrix.model.resources import ON_GPU, RESOURCES, Resource
from leakmatrix.model.samples import Process, Recording, Site
from leakmatrix.model.units import KIB, MIB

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
_SITE_SHARES = (1 / 50, 2.5)
"""A site holds between these shares of the leak. The upper one allows for a vector that has just doubled."""
_WHOLE_BLOCKS = 0.02
"""A rate is a whole number of blocks if it is this close to one."""


def read_sweep(runs: Sequence[Recording], traced: Recording | None) -> list[Reading]:
    """What is allocated once is the same in every run, and drops out of the differences."""
    if len(runs) < MIN_RUNS:
        return []
    counts = [float(run.iterations or 0) for run in runs]
    matched = matches(runs, MIN_RUNS)
    readings = []
    for (method, resource), processes in _judged(counts, runs, matched).items():
        judged = total([strongest(ways) for ways in processes])
        trend, sites, overhead = judged.trend, [], 1.0
        if trend.kind == "growing" and traced and method == "ledger":
            sites = _sites(traced, resource, trend.rate)
            overhead = _overhead(sites[0], trend.rate, traced) if sites and resource == "heap" else 1
        readings.append(Reading(resource, method, trend, judged.points, sites, overhead))
    readings += _read_resident(counts, matched, runs[-1])
    inside = []
    for pool, reading in _read_pools(counts, matched, traced):
        readings = [without_growth(outside, pool, [reading]) for outside in readings]
        inside.append(reading)
    return [*readings, *inside]


def _judged(
    counts: Sequence[float], runs: Sequence[Recording], matched: Sequence[Match]
) -> dict[tuple[Method, Resource], list[list[Judged]]]:
    """Returns, for each resource and each kind of process, what each way of reading it says."""
    found: dict[tuple[Method, Resource], list[list[Judged]]] = {}
    for match in matched:
        for resource in RESOURCES:
            is_known = all(resource in process.at_exit for processes in match for process in processes)
            if is_known and (runs[-1].ledger or resource not in ON_GPU):
                method: Method = "gauge" if resource in ("fd", "thread") else "ledger"
                exits, peaks = _exit_levels(match, resource), _peak_levels(match, resource)
                scale = _SCALES.get(resource, _HANDLES)
                # Samples without identities were judged with no allowance for noise, and still are.
                is_noisy = resource == "heap" and match[-1][0].identity
                level = max(way[-MIN_RUNS] for way in exits + peaks)
                noise = heap_noise(level, len(match[-1])) if is_noisy else 0
                judged = [judge_levels(counts, way, scale, noise) for way in exits]
                judged += [judge_levels(counts, way, scale, noise, of_peaks=True) for way in peaks]
                found.setdefault((method, resource), []).append(judged)
    for resource in ("device", "fd", "thread"):
        polled = [
            [value for value in run.series.gauge.get(resource, []) if value is not None] for run in runs
        ]
        if all(polled) and not any(each.ending.seconds < MIN_SECONDS for each in runs[-2:]):
            scale = _DEVICE_GAUGE if resource == "device" else _HANDLES
            highest = judge_levels(counts, [max(values) for values in polled], scale)
            found.setdefault(("gauge", resource), [[]])[-1].append(highest)
    return found


def _exit_levels(match: Match, resource: Resource) -> list[Levels]:
    """The level at exit shows what is never freed."""
    was_killed = all(process.identity and "fd" not in process.at_exit for process in match[-1])
    if was_killed and resource == "heap" and _allocations_of_shortest_run(match, resource) is not None:
        return []  # It stopped anywhere in its garbage's sawtooth. Its late peak says as much.
    return [combined(match, MIN_RUNS, lambda process: process.at_exit[resource])]


def _peak_levels(match: Match, resource: Resource) -> list[Levels]:
    """The peaks show what is freed only at exit, and the late peak does so after a high start-up too."""
    shortest = _allocations_of_shortest_run(match, resource)
    starts = [None] if shortest is None else [None, shortest]
    return [combined(match, MIN_RUNS, partial(_peak, resource, start)) for start in starts]


def _allocations_of_shortest_run(match: Match, resource: Resource) -> int | None:
    shortest = next(processes for processes in match if processes)
    return max((each.peaks[resource].count for each in shortest if resource in each.peaks), default=None)


def _peak(resource: Resource, shortest_run: int | None, process: Process) -> int:
    """With `shortest_run`, returns the peak in the later half of what this run allocated beyond that one."""
    if not (peaks := process.peaks.get(resource)):
        return 0
    start = 0 if shortest_run is None else (shortest_run + peaks.count) // 2 // peaks.width
    start = min(start, len(peaks.highest) - 1)
    # Where the loop allocates little, that half begins in the wind-down, at a level that is mere chance.
    while start and peaks.highest[start - 1] > peaks.highest[start]:
        start -= 1
    return max(peaks.highest[start:])


def _rises(levels: Levels) -> Levels:
    return [later - earlier for earlier, later in pairwise(levels)]


def _resident_trend(counts: Sequence[float], match: Match) -> tuple[Judged, bool]:
    """Also returns whether the growth only fills memory that was allocated before.

    Resident memory differs by megabytes from run to run, so only two rates that are alike are believed.
    """
    explained = [0] * (len(counts) - 1)
    for resource in resident.EXPLAINING:
        ways = _exit_levels(match, resource) + _peak_levels(match, resource)
        most = [max(0, *rises) for rises in zip(*map(_rises, ways), strict=True)]
        explained = [total + rise for total, rise in zip(explained, most, strict=True)]
    held = _rises(combined(match, MIN_RUNS, lambda process: process.held or 0))
    beyond = [max(0, rise - known) for rise, known in zip(held, explained, strict=True)]
    judged = judge_levels(counts, list(accumulate(beyond, initial=0)), _SCALES["resident"])
    trend = judged.trend
    if trend.kind == "growing" and trend.settled:
        taken = _rises(combined(match, MIN_RUNS, lambda process: process.capacity or 0))[-1] - explained[-1]
        trend, filling = resident.beyond_explained(trend, explained[-1] / (counts[-1] - counts[-2]), taken)
        return replace(judged, trend=trend), filling
    kind = trend.kind if trend.kind == "levelled" else "flat"
    trend = replace(trend, kind=kind, rate=0, limit=max(trend.limit, trend.rate))
    return replace(judged, trend=trend), False


def _read_resident(counts: Sequence[float], matched: Sequence[Match], last: Recording) -> list[Reading]:
    weighed = [match for match in matched if all(any(p.held for p in run) for run in match[-MIN_RUNS:])]
    if not weighed or (last.coverage and last.coverage.sanitized):
        return []
    judged = [_resident_trend(counts, [[p for p in run if p.held] for run in match]) for match in weighed]
    whole = total([each for each, _ in judged])
    trend = replace(whole.trend, settled=all(each.trend.settled for each, _ in judged))
    return [Reading("resident", "gauge", trend, whole.points, filling=any(filling for _, filling in judged))]


def _in_pool(name: str, level: str, process: Process) -> int:
    return sum(getattr(pool, level) for pool in process.pools if pool.name == name)


def _read_pools(
    counts: Sequence[float], matched: Sequence[Match], traced: Recording | None
) -> Iterator[tuple[PoolSeries, PoolReading]]:
    """Yields each pool that reports through leakmatrix.h, with its reading."""
    pools = {pool.name: pool for match in matched for process in match[-1] for pool in process.pools}
    for name, pool in pools.items():
        processes = []
        for match in matched:
            ways = [
                combined(match, MIN_RUNS, partial(_in_pool, name, level)) for level in ("at_exit", "peak")
            ]
            processes.append(strongest([judge_levels(counts, way, _SCALES[pool.resource]) for way in ways]))
        judged = total(processes)
        sites = _sites(traced, pool.resource, judged.trend.rate, name) if traced else []
        reading = PoolReading(pool.resource, "ledger", judged.trend, judged.points, sites, pool=name)
        yield PoolSeries(name=name, resource=pool.resource, backing=pool.backing), reading


def _sites(traced: Recording, resource: Resource, rate: float, pool: str | None = None) -> list[Site]:
    least, most = (share * rate * (traced.iterations or 0) for share in _SITE_SHARES)
    lives = lifetimes(traced, resource)
    fitting = [(site, life) for site, life in lives if least <= life.peak <= most and site.pool == pool]
    ranked = sorted(fitting, key=lambda pair: (is_still_rising(pair[1]), pair[1].peak), reverse=True)
    return [site for site, _ in ranked]


def _overhead(site: Site, rate: float, traced: Recording) -> float:
    """It is known only when the site's blocks, with glibc's header and rounding, make up the rate."""
    assert site.life
    if traced.coverage and site.life.process in traced.coverage.other_allocators:
        return 1
    block = site.life.peak / max(1, site.life.highs)
    footprint = max(32, (block + 23) // 16 * 16)  # glibc adds 8 bytes, rounds up to 16, and takes 32 or more.
    blocks = rate / footprint
    is_whole = block and round(blocks) and abs(blocks - round(blocks)) < _WHOLE_BLOCKS
    return footprint / block if is_whole else 1
