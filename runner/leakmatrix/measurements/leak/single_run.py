"""Reads a program that was run once, as far as its loop could not be seen from inside (see scripts.py).

A native process is read from the lifetimes of its sites. Python is read from its longest stretch
without imports.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from leakmatrix.measurements.leak.lifetimes import course, is_a_helpers, lifetimes, rose_often
from leakmatrix.measurements.leak.phases import cpu_between, phases
from leakmatrix.measurements.leak.pools import PoolReading
from leakmatrix.measurements.leak.readings import MIN_SECONDS, Method, Reading, columns, counted, scale_of
from leakmatrix.measurements.leak.resident import read_resident
from leakmatrix.measurements.leak.trend import SEGMENTS, Point, Scale, Trend, read_trend
from leakmatrix.model.resources import MEMORY, Resource
from leakmatrix.model.samples import Lifetime, Recording, Series, Site
from leakmatrix.model.units import MIB

UNSEEN_LOOP_S = 3
"""One call that builds something, such as a parse, seldom grows steadily for this long."""
_SUSPECT_S = 0.5
"""Steady growth for less time than this is one-time work."""
_BUILDING_PACE = 20 * MIB
"""Code that only builds a structure takes more than this for each second of CPU time."""
_IDLE_CPU_S, _IDLE_SHARE = 0.05, 1 / 4
"""A tail that took less CPU time than these, the second as a share of the time before it, is a wait."""
_BEYOND_A_SEEN_LOOP = MIB
"""Beside a loop that was seen, the tree must grow this much more than that loop's process did."""
_CUDA_START_S = 5
"""Setting up CUDA takes device memory in a few steps, for a good part of a run that is shorter than this."""
_MANY_DESCRIPTORS = 128
"""A program that is too short to poll has leaked descriptors if it ends with more than these."""
_POOL_RESERVE = 2
"""A pool may take this many times as much memory as is alive in it."""
_GRAVITY = ("flat", "levelled", "unsure", "growing")


Reader = Callable[[Sequence[Point], float], Trend | None]
"""Reads the trend of some of a column's points, counting time from the given start."""


def read_single_run(recording: Recording) -> list[Reading]:
    stretches = recording.activity.between_imports if recording.activity else None
    series = recording.series
    cuda_started_s = _cuda_started_s(series)
    readings: list[Reading] = []

    def add(resource: Resource, method: Method, points: list[Point], read: Reader) -> None:
        start = cuda_started_s if method == "gauge" and resource != "device" else 0
        later = [point for point in points if point[0] >= start]
        if stretches:
            trend = _unseen_loop(recording, stretches, method, resource, later, read)
        else:
            trend = _gauge_trend(recording, resource, later, read, start) if method == "gauge" else None
        readings.extend([Reading(resource, method, trend, points)] if trend else [])

    for (method, resource), points in columns(recording, floors=False).items():
        if method == "ledger":
            readings += _read_sites(recording, resource, points)
        add(resource, method, points, partial(_read_column, scale_of(method, resource)))
    if recording.processes and not series.x:  # It ended before the first sample, but its sites were counted.
        for resource in counted(recording):
            readings += _read_sites(recording, resource, [])
    if held := [
        (x, float(level)) for x, level in zip(series.x, series.held, strict=False) if level is not None
    ]:
        add("resident", "gauge", held, partial(_read_resident, series, list(readings)))
    return readings


def _cuda_started_s(series: Series) -> float:
    """Returns when CUDA's start-up ended, or 0. On a busy GPU it opens descriptors for seconds."""
    firsts = (
        next((x for x, level in zip(series.x, column, strict=False) if level), 0)
        for column in (series.ledger.get("context", []), series.gauge.get("device", []))
    )
    return max((first for first in firsts if first < _CUDA_START_S), default=0)


def _read_column(scale: Scale, points: Sequence[Point], start: float) -> Trend:
    return read_trend([(x - start, y) for x, y in points], scale)


def _read_resident(
    series: Series, others: Sequence[Reading], points: Sequence[Point], start: float
) -> Trend | None:
    rows = slice(series.x.index(points[0][0]), series.x.index(points[-1][0]) + 1)
    part = {
        "x": [x - start for x in series.x[rows]],
        "gauge": {"resident": series.gauge["resident"][rows]},
        "held": series.held[rows],
        "capacity": series.capacity[rows],
    }
    return next((reading.trend for reading in read_resident(series.model_copy(update=part), others)), None)


def _read_sites(recording: Recording, resource: Resource, points: list[Point]) -> list[Reading]:
    """A pool that reports its blocks is read apart, and the memory that it takes for them is left out."""
    lives = sorted(lifetimes(recording, resource), key=lambda pair: -pair[1].peak)
    pools = sorted({site.pool for site, _ in lives if site.pool})
    trend, sites = _sites_trend(recording, [pair for pair in lives if not pair[0].pool])
    readings: list[Reading] = []
    for pool in pools:
        inside, own = _sites_trend(recording, [pair for pair in lives if pair[0].pool == pool])
        readings.append(PoolReading(resource, "ledger", inside, points, own, pool=pool))
        if inside.kind == "growing" and trend.growth <= _POOL_RESERVE * inside.growth:
            trend, sites = Trend("flat"), []
    return [*readings, Reading(resource, "ledger", trend, points, sites)]


def _sites_trend(recording: Recording, lives: Sequence[tuple[Site, Lifetime]]) -> tuple[Trend, list[Site]]:
    ending = recording.ending
    judged = [
        (course(life, site.resource, ending.stopped == "seconds"), site, life)
        for site, life in lives
        if rose_often(life, site.resource, ending.seconds) and not is_a_helpers(life, recording)
    ]
    if not judged:
        return Trend("flat"), []
    kind = max((kind for kind, _, _ in judged), key=_GRAVITY.index)
    chosen = [life for each, _, life in judged if each == kind]
    rate = sum(life.peak / max(life.rising[0] / 1e9, 1e-6) for life in chosen) if kind != "levelled" else 0
    return Trend(kind, rate, sum(life.peak for life in chosen)), [
        s for each, s, _ in judged if each == "growing"
    ]


def _until_the_end_of_work(recording: Recording, points: Sequence[Point], *, waits: bool) -> Sequence[Point]:
    """Leaves out the process's exit and, with `waits`, a wait before it."""
    while len(points) > 1 and points[-1][1] < points[-2][1]:
        points = points[:-1]
    if not (waits and recording.activity and points):
        return points
    lowest, highest = min(y for _, y in points), max(y for _, y in points)
    top = next(index for index, (_, y) in enumerate(points) if y >= highest - (highest - lowest) / 100)
    work, tail = (
        cpu_between(recording, a[0], b[0]) for a, b in ((points[0], points[top]), (points[top], points[-1]))
    )
    return points[: top + 1] if tail <= max(_IDLE_CPU_S, work * _IDLE_SHARE) else points


def _gauge_trend(
    recording: Recording, resource: Resource, points: Sequence[Point], read: Reader, start: float
) -> Trend | None:
    seconds = recording.ending.seconds
    for waits in (True, False) if recording.activity and not recording.ending.stopped else (False,):
        working = _until_the_end_of_work(recording, points, waits=waits)
        length = (working[-1][0] if waits and working else seconds) - start
        if len(working) >= 2 * SEGMENTS and length >= MIN_SECONDS:
            if resource == "device" and recording.ledger and length < _CUDA_START_S:
                return None
            return read(working, start)
    if resource != "fd":
        return None
    left_open = max((process.at_exit.get(resource, 0) for process in recording.processes), default=0)
    return (
        Trend("growing", left_open / max(seconds, 1e-6), left_open)
        if left_open > _MANY_DESCRIPTORS
        else Trend("flat")
    )


def _unseen_loop(
    recording: Recording,
    stretches: Sequence[tuple[float, float]],
    method: Method,
    resource: Resource,
    points: Sequence[Point],
    read: Reader,
) -> Trend | None:
    """Reads growth that no loop in the user's code accounts for, such as that of a library's own loop."""
    start, end = max(stretches, key=lambda stretch: stretch[1] - stretch[0])
    inside = [point for point in points if start <= point[0] <= end]
    working = _until_the_end_of_work(recording, inside, waits=not recording.ending.stopped)
    if len(working) < 2 * SEGMENTS:
        return Trend("flat") if method == "ledger" or resource not in MEMORY else None
    trend = read(working, start)
    if not trend or trend.kind not in ("growing", "unsure"):
        return trend
    end, one_time = working[-1][0], Trend("levelled", growth=working[-1][1] - working[0][1])
    if (seen := _growth_in_seen_loops(recording, resource, (start + end) / 2, end)) is not None:
        margin = _BEYOND_A_SEEN_LOOP if resource in MEMORY else SEGMENTS
        is_elsewhere = trend.kind == "growing" and trend.growth > 2 * seen + margin
        return trend if is_elsewhere and end - start >= UNSEEN_LOOP_S else Trend("flat")
    if recording.ending.stopped:
        return trend
    cpu_s = cpu_between(recording, start, end)
    is_building = resource in MEMORY and one_time.growth > _BUILDING_PACE * cpu_s
    if (cpu_s if is_building else end - start) >= UNSEEN_LOOP_S:
        return replace(trend, kind="unsure") if is_building else trend
    if not is_building and end - start >= _SUSPECT_S:
        return replace(trend, kind="unsure")
    # Resident memory includes the heap, whose one-time growth is told already.
    return Trend("flat") if resource == "resident" else one_time


def _growth_in_seen_loops(recording: Recording, resource: Resource, start: float, end: float) -> float | None:
    """Returns all that grew in the loops that were seen, or None if they cover too little of that time."""
    assert recording.activity
    loops = [loop for loop in phases(recording.activity.loops) if loop.end_s > start and loop.start_s < end]
    if sum(min(loop.end_s, end) - max(loop.start_s, start) for loop in loops) < (end - start) / 2:
        return None
    levels = [loop.series.ledger.get(resource) or loop.series.gauge.get(resource) or [] for loop in loops]
    known = [[level for level in column if level is not None] for column in levels]
    return sum(max(column) - min(column) for column in known if column)
