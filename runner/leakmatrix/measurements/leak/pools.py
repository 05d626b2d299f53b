"""Reads the pools that frameworks keep, and takes them out of what the driver and malloc saw.

A pool gives two readings: the bytes that are live, and the idle blocks that it keeps beside them.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from leakmatrix.measurements.leak.loops import culprits
from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.measurements.leak.trend import MIN_RISES, Point, Scale, Trend, fit, read_trend
from leakmatrix.model.pools import PoolSeries
from leakmatrix.model.results import Frame
from leakmatrix.model.samples import Recording, Trace
from leakmatrix.model.units import KIB, MIB

_LIVE = Scale(2 * KIB, MIB)
"""The counters are exact, in blocks of up to 512 B. A step's working set varies by more than a heap's."""
_RESERVED = Scale(MIB, MIB)
"""Pools take memory from the driver a megabyte or two at a time."""
_MAX_GAPS = 0.25
"""A pool is unwatched if a greater share of its readings failed."""
_ACCELERATING = 1.2
"""Growth with the square of the iterations is 1.4 times as fast in the last quarter as in the third."""
_COARSE = 2
"""Rounding and arenas make a pool's growth look up to this many times larger to a gauge, or as mappings."""
_EXACT = 1.05
"""Where the ledger counts the pool's own blocks, the two rates differ only by how they were sampled."""
_BOOKKEEPING = 4 * KIB / (2 * MIB)
"""PyTorch and the driver take up to 4 KiB of heap to record a 2 MiB segment."""
_MORE_BLOCKS = 3
"""A line whose live blocks rose by this many is keeping them. One that only replaces its result is not."""

_FRAMEWORK = re.compile(r"lib(torch|c10|jax|xla|arrow)|xla_|_jax\.|(memory|pinned_memory|core)\.cpython")


@dataclass(frozen=True, kw_only=True)
class PoolReading(Reading):
    pool: str
    idle: bool = False
    """It is of the pool's idle blocks, and not of what the program holds."""
    accelerating: bool = False
    python_line: str | None = None
    iterations_left: float | None = None
    """From the start of the loop until the pool can give no more."""


def with_pools(recording: Recording, read: Callable[[Recording], list[Reading]]) -> list[Reading]:
    """Returns the readings of the pools, and those that `read` gives of everything outside them."""
    pools = recording.series.pools
    outside = read(_without_reservations(recording) if pools else recording)
    inside = []
    for pool in pools if outside else ():
        readings = _read_pool(pool, recording)
        outside = [without_growth(reading, pool, readings) for reading in outside]
        outside = [_without_bookkeeping(reading, pool, recording) for reading in outside]
        inside += readings
    return outside + inside


def is_any_unsure(recording: Recording) -> bool:
    """Says whether a pool was still rising at the end, at no rate that can be stated."""
    return any(
        r.trend.kind == "unsure" for pool in recording.series.pools for r in _read_pool(pool, recording)
    )


def unreadable(recording: Recording) -> list[PoolSeries]:
    """Returns the pools that the program used and the probe could not see into."""
    failed = [
        pool for pool in recording.series.pools if not (_is_whole(pool.live) or _is_whole(pool.reserved))
    ]
    names = {os.path.basename(path) for path in recording.libraries}
    if recording.coverage and "libc10_cuda.so" in names and "libtorch_python.so" not in names:
        failed.append(PoolSeries(name="torch", resource="device", problem="it can be read only from Python"))
    return failed


def is_in_framework(stack: Sequence[Frame]) -> bool:
    return any(_FRAMEWORK.match(frame.library) for frame in stack)


def _is_whole(column: Sequence[int | None]) -> bool:
    return bool(column) and column[-1] is not None and column.count(None) <= _MAX_GAPS * len(column)


def _filled(column: Sequence[int | None]) -> list[int]:
    """A failed reading repeats the one before it."""
    filled = [next(value for value in column if value is not None)]
    for value in column:
        filled.append(filled[-1] if value is None else value)
    return filled[1:]


def _without_reservations(recording: Recording) -> Recording:
    series = recording.series
    ledger, gauge = dict(series.ledger), dict(series.gauge)
    for resource in {pool.resource for pool in series.pools}:
        pools = [pool for pool in series.pools if pool.resource == resource and _is_whole(pool.reserved)]
        reserved = [sum(levels) for levels in zip(*(_filled(pool.reserved) for pool in pools), strict=True)]
        if len(set(reserved)) < 2:
            continue
        if resource in gauge:
            pairs = zip(gauge[resource], reserved, strict=True)
            gauge[resource] = [None if level is None else level - taken for level, taken in pairs]
        if resource in ledger:
            counted = pools[0].counted or ledger[resource]
            rest = [level - taken for level, taken in zip(counted, reserved, strict=True)]
            # A loop's ledger column holds each level at the start of its window, where the sample before is.
            ledger[resource] = [rest[0], *rest[:-1]] if pools[0].counted else rest
    series = series.model_copy(update={"ledger": ledger, "gauge": gauge})
    return recording.model_copy(update={"series": series})


def _points(column: Sequence[int | None], recording: Recording) -> list[Point]:
    points: list[Point] = [(x, y) for x, y in zip(recording.series.x, column, strict=False) if y is not None]
    return points if _is_whole(column) and len(points) >= MIN_RISES + 2 else []


def _read_pool(pool: PoolSeries, recording: Recording) -> list[PoolReading]:
    live, reserved = _points(pool.live, recording), _points(pool.reserved, recording)
    if not (points := live or reserved):
        return []
    trend = read_trend(points, _LIVE)
    if not live:  # a leak could have been living off the idle blocks all along
        trend = replace(trend, limit=max(trend.limit, reserved[-1][1] / reserved[-1][0]))
    sites = culprits(recording.trace, pool.resource, trend, pool.name)
    held = PoolReading(pool.resource, "ledger", trend, points, sites, pool=pool.name)
    taken = read_trend(reserved, _RESERVED) if live and reserved else Trend("flat")
    if trend.kind == "growing":
        room = _room(pool, recording, points, reserved)
        line = _line(pool, recording.trace)
        held = replace(held, python_line=line, iterations_left=room and room / max(trend.rate, taken.rate))
    idle = _idle_trend(taken, trend)
    if not idle:
        return [held]
    levels = dict(live)
    return [
        held,
        PoolReading(
            pool.resource,
            "ledger",
            idle,
            [(x, y - levels[x]) for x, y in reserved if x in levels],
            pool=pool.name,
            idle=True,
            accelerating=idle.kind == "growing" and _is_accelerating(reserved),
            python_line=_line(pool, recording.trace, idle=True) if idle.kind == "growing" else None,
        ),
    ]


def _idle_trend(reserved: Trend, live: Trend) -> Trend | None:
    """Idle blocks that grow by less than the live bytes are only the rounding of those."""
    rate, growth = reserved.rate - max(0, live.rate), reserved.growth - max(0, live.growth)
    if reserved.kind in ("growing", "unsure"):
        return replace(reserved, rate=rate, growth=growth, limit=0) if rate > live.rate else None
    if reserved.kind == "levelled" and live.kind != "growing" and growth > _RESERVED.notable:
        return replace(reserved, growth=growth, limit=0)
    return None


def _is_accelerating(points: Sequence[Point]) -> bool:
    end = points[-1][0]
    third, last = (fit([p for p in points if end * low <= p[0] <= end * (low + 0.25)]) for low in (0.5, 0.75))
    return last.slope > _ACCELERATING * third.slope > 0


def _room(pool: PoolSeries, recording: Recording, live: list[Point], reserved: list[Point]) -> float | None:
    """Returns what the program could take at the start: the free memory, and the pool's idle blocks."""
    free = recording.room.get(pool.resource)
    rooms = [] if free is None else [free + (reserved[0][1] - live[0][1] if reserved else 0)]
    rooms += [pool.limit - live[0][1]] if pool.limit else []
    return max(0, min(rooms)) if rooms else None


def _line(pool: PoolSeries, trace: Trace, *, idle: bool = False) -> str | None:
    """Returns the line that the pool names, or else the line under which its framework took memory."""
    lines = [line for line in trace.pool_lines if (line.name, line.resource) == (pool.name, pool.resource)]
    best = max(lines, key=lambda line: (line.more_blocks >= _MORE_BLOCKS, line.gained), default=None)
    if best and best.gained > 0 and not idle:
        return best.python_line
    sites = [s for s in trace.sites if s.python_line and s.amounts and s.resource in (pool.resource, "heap")]
    site = max(
        (site for site in sites if site.resource != "heap" or is_in_framework(site.stack)),
        key=lambda s: (s.resource == pool.resource, s.amounts[-1] - s.amounts[0]),
        default=None,
    )
    return site.python_line if site else best.python_line if best else None


def _without_bookkeeping(reading: Reading, pool: PoolSeries, recording: Recording) -> Reading:
    """A few late steps of heap are no cause for doubt if they only record a few more segments of the pool."""
    trend, reserved = reading.trend, _points(pool.reserved, recording)
    if reading.resource != "heap" or trend.kind != "unsure" or not reserved:
        return reading
    heap, taken = ([y for x, y in points if x >= points[-1][0] / 2] for points in (reading.points, reserved))
    if max(heap) - min(heap) > _BOOKKEEPING * (taken[-1] - taken[0]):
        return reading
    return replace(reading, trend=replace(trend, kind="levelled", rate=0, limit=max(trend.limit, trend.rate)))


def _shows_as(pool: PoolSeries) -> tuple[str, ...]:
    """Returns the resources that grow, seen from outside, when the pool does."""
    backing = pool.backing or pool.resource
    if backing == "device":
        return (backing,)
    return (backing, "resident", "mapped") if backing == "pinned" else (backing, "resident")


def without_growth(reading: Reading, pool: PoolSeries, readings: Sequence[PoolReading]) -> Reading:
    """Takes a pool's growth out of a reading from which its reservation could not be taken exactly."""
    is_subtracted = _is_whole(pool.reserved) and reading.resource == pool.resource
    is_exact = reading.method == "ledger" and reading.resource == pool.resource
    if reading.resource not in _shows_as(pool) or (is_subtracted and is_exact):
        return reading
    trend = reading.trend
    rate = sum(r.trend.rate for r in readings if r.trend.kind in ("growing", "unsure"))
    growth = sum(r.trend.growth for r in readings if r.trend.kind != "flat")
    most = _EXACT if is_exact else _COARSE - is_subtracted
    if trend.kind == "levelled" and trend.growth <= most * growth:
        return replace(reading, trend=replace(trend, kind="flat"))
    if trend.kind in ("flat", "levelled") or not rate:
        return reading
    if trend.rate <= most * rate:
        return replace(reading, trend=Trend("flat", limit=max(trend.limit, trend.rate)), sites=[])
    if is_subtracted:
        return reading
    rest = replace(trend, rate=trend.rate - rate, growth=trend.growth - growth)
    others = [site for site in reading.sites if not is_in_framework(site.stack)]
    return replace(reading, trend=rest, sites=others or reading.sites)
