"""From samples to a leak verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from leakmatrix.measurements.endings import (
    explain_out_of_memory,
    failure,
    not_measurable,
)
from leakmatrix.measurements.leak import pool_findings
from leakmatrix.measurements.leak.explain import explain
from leakmatrix.measurements.leak.loops import MIN_ITERATIONS, read_loop
from leakmatrix.measurements.leak.pools import PoolReading, with_pools
from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.measurements.leak.single_run import read_single_run
from leakmatrix.measurements.leak.sites import site_name, with_origin
from leakmatrix.measurements.leak.sweep import MIN_RUNS, read_sweep
from leakmatrix.model.resources import MEMORY, ON_GPU, RESOURCES, Resource
from leakmatrix.model.results import Curve, Leak, OutOfMemory, Status
from leakmatrix.model.samples import SINGLE_RUN, STEPS, SWEEP, Recording, Samples
from leakmatrix.model.units import amount, duration

_CURVE_POINTS = 64
_STACK_FRAMES = 24


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str
    leaks: list[Leak] = field(default_factory=list)
    limits: dict[Resource, float] = field(default_factory=dict)
    unwatched: list[Resource] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    iterations: int | None = None
    out_of_memory: OutOfMemory | None = None


def read(samples: Samples) -> list[Reading]:
    """What each method says of each resource. None of the GPU's is read for a case that has no GPU."""
    last = samples.recordings[-1]
    if samples.mode == STEPS:
        readings = with_pools(last, read_loop)
    elif samples.mode == SINGLE_RUN:
        readings = read_single_run(last)
    else:
        readings = read_sweep([run for run in samples.recordings if not run.ending.code], samples.traced)
    return [reading for reading in readings if samples.gpu or reading.resource not in ON_GPU]


def judge(samples: Samples, tolerance: Mapping[Resource, float] | None = None) -> Verdict:
    """The verdict on raw samples. `tolerance` is the growth per iteration that passes."""
    last = samples.recordings[-1]
    if outcome := not_measurable(last.ending):
        return Verdict(*outcome)
    readings = read(samples)
    in_pools = [reading for reading in readings if isinstance(reading, PoolReading)]
    outside = [reading for reading in readings if not isinstance(reading, PoolReading)]
    strongest = [*in_pools, *_strongest(outside)]
    found = [_leak(reading, samples) for reading in strongest if reading.trend.kind == "growing"]
    growing = pool_findings.with_all_causes(pool_findings.with_honest_ends(found, last))
    accepted = [leak for leak in growing if _is_tolerated(leak, growing, tolerance or {})]
    leaks = pool_findings.with_all_causes(
        [leak.model_copy(update={"symptom_of": None}) for leak in growing if leak not in accepted]
    )
    limits = {r.resource: r.trend.limit for r in sorted(outside, key=lambda r: r.method == "ledger")}
    limits = pool_findings.limits_with_pools(limits, in_pools, last)
    x = last.series.x
    verdict = Verdict(
        "clean",
        "",
        leaks,
        limits={} if samples.mode == SINGLE_RUN else limits,
        unwatched=[r for r in RESOURCES if r not in limits and (samples.gpu or r not in ON_GPU)],
        curves=_curves(_strongest(readings), samples),
        iterations=int(x[-1]) if samples.mode == STEPS and x else last.iterations,
    )
    looped = samples.mode == STEPS and not last.ending.cut_short
    if problem := failure(last.ending, looped=looped):
        if last.out_of_memory:
            out_of_memory, problem = explain_out_of_memory(last.out_of_memory, leaks)
            verdict = replace(verdict, out_of_memory=out_of_memory)
        if last.ending.stopped == "processes":  # all that grew was the cost of those processes
            return replace(verdict, status="failed", reason=problem, leaks=[])
        return replace(verdict, status="failed", reason=f"{problem} {explain(leaks)}".strip())
    if not last.hooked:
        return Verdict("error", "The probe could not be loaded into it. Link it dynamically, against glibc.")
    unsure = [
        r
        for r in strongest
        if r.trend.kind == "unsure" and r.trend.rate > (tolerance or {}).get(r.resource, 0)
    ]
    status, reason = _conclusion(verdict, samples, strongest, unsure, accepted)
    if last.ending.left_behind:
        reason += f" It left {last.ending.left_behind} child process(es) running, which were killed."
    return replace(verdict, status=status, reason=reason)


def _strongest(readings: Sequence[Reading]) -> list[Reading]:
    """One reading for each resource: the more alarming, and between equals the ledger's."""
    order = ("flat", "levelled", "unsure", "growing")
    ranked = sorted(readings, key=lambda r: (order.index(r.trend.kind), r.method == "ledger"))
    best = {reading.resource: reading for reading in ranked}
    return [best[resource] for resource in RESOURCES if resource in best]


def _leak(reading: Reading, samples: Samples) -> Leak:
    last, trend = samples.recordings[-1], reading.trend
    site = reading.sites[0] if reading.sites else None
    per_second, room = trend.rate * _pace(samples), last.room.get(reading.resource)
    leak = Leak(
        resource=reading.resource,
        per_iteration=None if samples.mode == SINGLE_RUN else float(f"{trend.rate / reading.overhead:.7g}"),
        site=site_name(site) if site else last.trace.descriptor if reading.resource == "fd" else None,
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
    """Units of x in a second."""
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


def _curves(readings: Sequence[Reading], samples: Samples) -> list[Curve]:
    curves = []
    for reading in readings:
        if reading.points and (reading.trend.kind != "flat" or reading.resource in ("heap", "device")):
            points = reading.points[:: len(reading.points) // _CURVE_POINTS + 1]
            points += [reading.points[-1]] if points[-1] != reading.points[-1] else []
            start = reading.points[min(samples.mode == STEPS, len(reading.points) - 1)][1]
            curves.append(
                Curve(
                    resource=reading.resource,
                    unit="seconds" if samples.mode == SINGLE_RUN else "iterations",
                    x=[round(x, 4) for x, _ in points],
                    y=[y - start if x or samples.mode != STEPS else 0 for x, y in points],
                )
            )
    return curves


def _conclusion(
    verdict: Verdict,
    samples: Samples,
    readings: Sequence[Reading],
    unsure: Sequence[Reading],
    accepted: Sequence[Leak],
) -> tuple[Status, str]:
    last = samples.recordings[-1]
    if verdict.leaks:
        return "leak", explain(verdict.leaks)
    if last.ending.stopped == "growth" or (last.why == "limit" and not accepted):
        return "inconclusive", "It took its share of memory before a trend showed. Raise `max_growth`."
    if not readings:
        fewest = f"{MIN_RUNS} runs" if samples.mode == SWEEP else f"{MIN_ITERATIONS} iterations"
        return "inconclusive", f"There are too few samples: a verdict takes {fewest}. Raise `iterations`."
    if unsure:
        what = MEMORY.get(unsure[0].resource, f"the {unsure[0].resource} count")
        remedy = "Let it run longer" if samples.mode == SINGLE_RUN else "Raise `iterations` and `seconds`"
        return "inconclusive", f"At the end {what} was still rising, but not steadily. {remedy} to settle it."
    extent = _extent(verdict, last)
    if accepted:
        grown = " and ".join(amount(leak.resource, leak.per_iteration or 0) for leak in accepted)
        return "bounded", f"It grows by {grown} an iteration, which is within its tolerance."
    if levelled := [reading for reading in readings if reading.trend.kind == "levelled"]:
        grown = " and ".join(map(pool_findings.levelled_growth, levelled))
        return "bounded", f"It grew by {grown}, then stopped{extent}"
    return "clean", f"Nothing grows after warm-up{extent}"


def _extent(verdict: Verdict, recording: Recording) -> str:
    """How far a passing verdict reaches."""
    seen = [amount(r, verdict.limits[r]) for r in ("heap", "device") if r in verdict.limits]
    if seen:
        extent, smallest = f"{verdict.iterations:,} iterations", f"a leak of {' or '.join(seen)} an iteration"
    else:
        extent, smallest = duration(recording.ending.seconds), "a site that kept 200 allocations to the end"
    text = f" in {extent}; {smallest} would have shown."
    text += f" Not watched: {', '.join(verdict.unwatched)}." if verdict.unwatched else ""
    return text + pool_findings.unseen(recording)
