"""Chooses the status that a set of readings deserves, and says why."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from leakmatrix.measurements.leak import pool_findings
from leakmatrix.measurements.leak.explain import explain
from leakmatrix.measurements.leak.lifetimes import MIN_HEAP_HIGHS
from leakmatrix.measurements.leak.loops import MIN_ITERATIONS
from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.measurements.leak.single_run import UNSEEN_LOOP_S
from leakmatrix.measurements.leak.sweep import MIN_RUNS
from leakmatrix.model.resources import MEMORY, Resource
from leakmatrix.model.results import Curve, Leak, OutOfMemory, Status
from leakmatrix.model.samples import SINGLE_RUN, SWEEP, Recording, Samples
from leakmatrix.model.units import amount, duration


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


def conclude(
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
        if samples.mode == SINGLE_RUN:
            remedy = "Let its loop run longer, or give it {iterations}."
            return "inconclusive", f"It kept taking {what}, but that may be set-up or a cache. {remedy}"
        remedy = "Raise `iterations` and `seconds` to settle it."
        return "inconclusive", f"At the end {what} was still rising, but not steadily. {remedy}"
    extent = _extent(verdict, last)
    if accepted:
        grown = " and ".join(amount(leak.resource, leak.per_iteration or 0) for leak in accepted)
        return "bounded", f"It grows by {grown} an iteration, which is within its tolerance."
    if levelled := [reading for reading in readings if reading.trend.kind == "levelled"]:
        grown = " and ".join(map(pool_findings.levelled_growth, levelled))
        return "bounded", f"It grew by {grown}, then stopped{extent}"
    return "clean", f"Nothing grows after warm-up{extent}"


def _extent(verdict: Verdict, recording: Recording) -> str:
    """Says how far a passing verdict reaches."""
    host: Resource = "heap" if "heap" in verdict.limits else "resident"
    seen = [amount(r, verdict.limits[r]) for r in (host, "device") if r in verdict.limits]
    if seen:
        extent, smallest = f"{verdict.iterations:,} iterations", f"a leak of {' or '.join(seen)} an iteration"
    else:
        is_script = recording.activity and recording.activity.between_imports is not None
        extent = duration(recording.ending.seconds) + (
            ", with no main loop in its own code" if is_script else ""
        )
        smallest = (
            f"steady growth for {duration(UNSEEN_LOOP_S)}"
            if is_script
            else f"a site that kept {MIN_HEAP_HIGHS} allocations to the end"
        )
    text = f" in {extent}; {smallest} would have shown."
    text += f" Not watched: {', '.join(verdict.unwatched)}." if verdict.unwatched else ""
    return text + pool_findings.unseen(recording)
