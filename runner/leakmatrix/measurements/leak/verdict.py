"""Reaches a leak verdict from raw samples: from what grew, and from how the process ended."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from leakmatrix.measurements.endings import explain_out_of_memory, failure, not_measurable
from leakmatrix.measurements.leak import coverage
from leakmatrix.measurements.leak.conclusions import Verdict
from leakmatrix.measurements.leak.explain import explain
from leakmatrix.measurements.leak.growth import judge_growth
from leakmatrix.measurements.leak.scripts import judge_loops
from leakmatrix.model.resources import Resource
from leakmatrix.model.results import Leak
from leakmatrix.model.samples import SINGLE_RUN, STEPS, Recording, Samples
from leakmatrix.model.units import MIB

_EXHAUSTED: dict[tuple[Resource, ...], re.Pattern[str]] = {
    ("fd",): re.compile(r"Too many open files|EMFILE"),
    ("thread",): re.compile(r"can't start new thread|Resource temporarily unavailable"),
    ("device", "pinned"): re.compile(r"(?i)out.?of.?memory|MemoryAllocation|RESOURCE_EXHAUSTED|ALLOC_FAILED"),
    ("heap", "mapped", "resident"): re.compile(
        r"\bMemoryError|bad_alloc|Cannot allocate memory|(?i:out of memory)"
    ),
}
"""What a program says when each kind of resource has run out."""
_EXHAUSTING_BYTES = 4 * MIB
"""A leak that grew by less than this cannot be why memory ran out."""
_LAST_WORDS = 2000
"""The cause of an exit is within this many characters of the end of its output."""


def judge(samples: Samples, tolerance: Mapping[Resource, float] | None = None) -> Verdict:
    """Returns the verdict on raw samples. `tolerance` is the growth per iteration that passes."""
    last = samples.recordings[-1]
    if outcome := not_measurable(last.ending):
        return Verdict(*outcome)
    if reason := coverage.impossible(samples):
        return Verdict("error", reason)
    verdict = _on_growth(samples, tolerance or {})
    if problem := failure(last.ending, looped=samples.mode == STEPS and not last.ending.cut_short):
        return _on_failure(verdict, samples, problem)
    if not last.hooked:
        return Verdict("error", "The probe could not be loaded into it. Link it dynamically, against glibc.")
    if verdict.status != "leak" and (reason := coverage.blind_spot(samples)):
        return Verdict("error", reason)
    reason = verdict.reason + coverage.remarks(last, verdict.leaks)
    if last.ending.left_behind:
        reason += f" It left {last.ending.left_behind} child process(es) running, which were killed."
    return replace(verdict, reason=reason)


def _on_growth(samples: Samples, tolerance: Mapping[Resource, float]) -> Verdict:
    """A script's own loop is the better evidence, unless what lies outside that loop is more alarming."""
    whole = judge_growth(samples, tolerance)
    looped = samples.traced or samples.recordings[-1]
    in_loop = judge_loops(looped, samples.gpu, lambda steps: judge_growth(steps, tolerance))
    if not in_loop:
        return whole
    if samples.mode != SINGLE_RUN:  # A sweep sees neither into pools nor who holds what.
        return in_loop if any(leak.pool for leak in in_loop.leaks) else _with_holders(whole, in_loop)
    gravity = {"leak": 2, "inconclusive": 1}
    return max(in_loop, whole, key=lambda verdict: gravity.get(verdict.status, 0))


def _with_holders(sweep: Verdict, in_loop: Verdict) -> Verdict:
    """The sweep's rates stand, since they are for each of {iterations} and not for each turn of a loop."""
    seen = {leak.resource: leak for leak in in_loop.leaks}
    rates = ("per_iteration", "per_second", "growth", "seconds_left", "measured_by", "symptom_of", "loop")
    leaks = [
        seen.get(leak.resource, leak).model_copy(update={name: getattr(leak, name) for name in rates})
        for leak in sweep.leaks
    ]
    return replace(sweep, leaks=leaks, reason=explain(leaks)) if leaks else sweep


def _on_failure(verdict: Verdict, samples: Samples, problem: str) -> Verdict:
    """A case that leaked until it ran out is reported as that leak."""
    last = samples.recordings[-1]
    if last.ending.stopped == "processes":  # All that grew was the cost of those processes.
        return replace(verdict, status="failed", reason=problem, leaks=[])
    if last.ending.stopped == "timeout" and samples.mode == SINGLE_RUN:
        problem += " If it is meant to run for ever, set `seconds`, and it is stopped and judged then."
    if last.out_of_memory:
        out_of_memory, problem = explain_out_of_memory(last.out_of_memory, verdict.leaks)
        verdict, ran_out = replace(verdict, out_of_memory=out_of_memory), out_of_memory.cause == "leak"
    else:
        ran_out = _ran_out(last, verdict.leaks)
    if ran_out:
        leaks = [leak.model_copy(update={"seconds_left": None}) for leak in verdict.leaks]
        return replace(verdict, leaks=leaks, reason=f"{explain(leaks)} It leaked until it ran out. {problem}")
    return replace(verdict, status="failed", reason=f"{problem} {explain(verdict.leaks)}".strip())


def _ran_out(recording: Recording, leaks: Sequence[Leak]) -> bool:
    ending = recording.ending
    said = (
        "MemoryError"
        if ending.stopped == "memory"
        else "\n".join([*ending.errors, ending.log[-_LAST_WORDS:]])
    )
    large = {k.resource for k in leaks if k.resource in ("fd", "thread") or k.growth >= _EXHAUSTING_BYTES}
    return any(large.intersection(kinds) and sign.search(said) for kinds, sign in _EXHAUSTED.items())
