"""Finds the leaks in samples of one shape. How the process ended is left to verdict.py."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from leakmatrix.measurements.leak import coverage, disagreement, pool_findings
from leakmatrix.measurements.leak.conclusions import Verdict, conclude
from leakmatrix.measurements.leak.curves import curves_of
from leakmatrix.measurements.leak.holders import holder_note, with_holders
from leakmatrix.measurements.leak.loops import read_loop
from leakmatrix.measurements.leak.pools import PoolReading, with_pools
from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.measurements.leak.single_run import read_single_run
from leakmatrix.measurements.leak.sites import site_name, with_origin
from leakmatrix.measurements.leak.sweep import read_sweep
from leakmatrix.model.resources import ON_GPU, RESOURCES, Resource
from leakmatrix.model.results import Leak
from leakmatrix.model.samples import SINGLE_RUN, STEPS, SWEEP, Samples

_STACK_FRAMES = 24
"""This reaches the user's own code from inside nearly any library."""


def read(samples: Samples) -> list[Reading]:
    """Returns what each method says of each resource. A case without a GPU has none of the GPU's."""
    last = samples.recordings[-1]
    if samples.mode == STEPS:
        readings = with_pools(last, read_loop)
    elif samples.mode == SINGLE_RUN:
        readings = read_single_run(last)
    else:
        readings = read_sweep([run for run in samples.recordings if not run.ending.code], samples.traced)
    return [
        reading
        for reading in coverage.believable(readings, last)
        if samples.gpu or reading.resource not in ON_GPU
    ]


def judge_growth(samples: Samples, tolerance: Mapping[Resource, float]) -> Verdict:
    last = samples.recordings[-1]
    readings = read(samples)
    in_pools = [reading for reading in readings if isinstance(reading, PoolReading)]
    outside = [reading for reading in readings if not isinstance(reading, PoolReading)]
    strongest = [*in_pools, *_strongest(disagreement.larger_growth(outside, last))]
    found = [_leak(reading, samples) for reading in strongest if reading.trend.kind == "growing"]
    growing = pool_findings.with_all_causes(pool_findings.with_honest_ends(found, last))
    accepted = [leak for leak in growing if _is_tolerated(leak, growing, tolerance)]
    leaks = pool_findings.with_all_causes(
        [leak.model_copy(update={"symptom_of": None}) for leak in growing if leak not in accepted]
    )
    leaks = with_holders(leaks, last.holders)
    limits = {r.resource: r.trend.limit for r in sorted(outside, key=lambda r: r.method == "ledger")}
    limits = pool_findings.limits_with_pools(limits, in_pools, last)
    x = last.series.x
    verdict = Verdict(
        "clean",
        "",
        leaks,
        limits={} if samples.mode == SINGLE_RUN else limits,
        unwatched=[
            r
            for r in coverage.expected_resources(last)
            if r not in limits and (samples.gpu or r not in ON_GPU)
        ],
        curves=curves_of(_strongest(readings), samples),
        iterations=int(x[-1]) if samples.mode == STEPS and x else last.iterations,
    )
    unsure = [
        r for r in strongest if r.trend.kind == "unsure" and r.trend.rate > tolerance.get(r.resource, 0)
    ]
    status, reason = conclude(verdict, samples, strongest, unsure, accepted)
    reason += holder_note(leaks, last.holders) + disagreement.remarks(strongest)
    return replace(verdict, status=status, reason=reason)


def _strongest(readings: Sequence[Reading]) -> list[Reading]:
    """Returns one reading for each resource: the more alarming, and between equals the ledger's."""
    order = ("flat", "levelled", "unsure", "growing")
    ranked = sorted(readings, key=lambda r: (order.index(r.trend.kind), r.method == "ledger"))
    best = {reading.resource: reading for reading in ranked}
    return [best[resource] for resource in RESOURCES if resource in best]


def _leak(reading: Reading, samples: Samples) -> Leak:
    last, trend = samples.recordings[-1], reading.trend
    site = reading.sites[0] if reading.sites else None
    per_second, room = trend.rate * _pace(samples), last.room.get(reading.resource)
    descriptor = (last.trace.descriptor or last.descriptor) if reading.resource == "fd" else None
    leak = Leak(
        resource=reading.resource,
        per_iteration=None if samples.mode == SINGLE_RUN else float(f"{trend.rate / reading.overhead:.7g}"),
        site=site_name(site) if site else descriptor,
        measured_by=reading.method,
        growth=round(trend.growth),
        per_second=per_second or None,
        call=site.call if site else None,
        stack=[f for f in site.stack if "libcupti" not in f.library][:_STACK_FRAMES] if site else [],
        python_line=site.python_line if site else None,
        seconds_left=room / per_second if room and per_second > 0 and reading.resource != "thread" else None,
    )
    return pool_findings.in_pool(with_origin(leak, site, samples), reading, _pace(samples))


def _pace(samples: Samples) -> float:
    """Returns the iterations in a second, or 1 if the rates are per second already."""
    if samples.mode == SINGLE_RUN:
        return 1
    if samples.mode == SWEEP:
        points = [(run.iterations or 0.0, run.ending.seconds) for run in samples.recordings[-2:]]
    else:
        series = samples.recordings[-1].series
        points = list(zip(series.x, series.seconds, strict=True))[len(series.x) // 2 :]
    seconds = points[-1][1] - points[0][1]
    return (points[-1][0] - points[0][0]) / seconds if seconds > 0 else 0


def _is_tolerated(leak: Leak, leaks: Sequence[Leak], tolerance: Mapping[Resource, float]) -> bool:
    """Accepting a cause accepts its symptoms, unless they have a tolerance of their own."""
    if leak.resource in tolerance:
        return leak.per_iteration is not None and leak.per_iteration <= tolerance[leak.resource]
    return any(cause.resource == leak.symptom_of and _is_tolerated(cause, [], tolerance) for cause in leaks)
