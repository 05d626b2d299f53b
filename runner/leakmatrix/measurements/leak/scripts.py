"""Judges a Python script by its main loop, as if that were a step case."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from statistics import median_low

from leakmatrix.measurements.leak.conclusions import Verdict
from leakmatrix.measurements.leak.loops import MIN_ITERATIONS
from leakmatrix.measurements.leak.phases import duration_of, phases, role_of, turns_of
from leakmatrix.measurements.leak.readings import scale_of
from leakmatrix.measurements.leak.trend import MIN_RISES
from leakmatrix.model.results import Leak
from leakmatrix.model.samples import STEPS, Ending, Loop, Recording, Samples, Series
from leakmatrix.model.units import MIB, amount, duration

_MIN_TURNS = 2 * MIN_RISES
"""People often post a loop of ten turns. With this many, half of them still show enough rises."""
_BRIEF_S, _SLIGHT_BYTES = 0.02, MIB
"""A loop that is briefer than this and keeps less is as likely to fill a table as to do the main work."""
_MAIN_SHARE = 0.5
"""A flat loop speaks for the program if it ran at least this share of the longest phase's time."""

Judge = Callable[[Samples], Verdict]


def as_steps(loop: Loop, recording: Recording, gpu: bool) -> Samples:
    """A short loop is marked as stopped at a limit, since a loop of that kind is judged on fewer turns."""
    update = {
        "series": _while_its_threads_run(loop.series),
        "trace": loop.trace,
        "holders": loop.holders,
        "ending": Ending(seconds=duration_of(loop), cut_short=turns_of(loop) >= _MIN_TURNS),
        "why": "iterations",
    }
    return Samples(mode=STEPS, gpu=gpu, recordings=[recording.model_copy(update=update)])


def _while_its_threads_run(series: Series) -> Series:
    """Leaves out the last turns of a loop in several threads, since each frees its memory as it ends."""
    threads = [count or 0 for count in series.gauge.get("thread", [])]
    usual = median_low(threads[len(threads) // 2 :] or [0])
    end = max((index + 1 for index, count in enumerate(threads) if count >= usual), default=0)
    return series.first(end) if _MIN_TURNS < end < len(threads) else series


def judge_loops(recording: Recording, gpu: bool, judge: Judge) -> Verdict | None:
    """Returns the verdict on a script's main loop, or None if no loop was a large part of its work."""
    judged = [
        (loop, _judge_loop(loop, recording, gpu, judge))
        for loop in phases(recording.activity.loops if recording.activity else [])
    ]
    flat = [loop for loop, verdict in judged if verdict.status in ("clean", "bounded")]
    others = [(loop, verdict, role_of(loop, flat, recording)) for loop, verdict in judged if loop not in flat]
    longest = max((duration_of(loop) for loop, _ in judged), default=0)
    others = [each for each in others if duration_of(each[0]) >= _MAIN_SHARE * longest]
    for loop, verdict, role in sorted(others, key=lambda each: (not each[1].leaks, each[2] != "main")):
        if role == "main" and not _is_slight(loop, verdict):
            return _in_turns(loop, verdict)
        if role != "one-time":
            return _unclear(loop, verdict) if verdict.leaks else _in_turns(loop, verdict)
    main = next(((loop, v) for loop, v in judged if loop in flat), None)
    if not main or duration_of(main[0]) < _MAIN_SHARE * longest:
        return None
    passing = _in_turns(*main)
    kept = [(loop, verdict) for loop, verdict in judged if verdict.leaks and not _is_slight(loop, verdict)]
    notes = [f" Growth in {_name(loop)} was taken as one-time work." for loop, _ in kept[:1]]
    return replace(passing, reason=passing.reason + "".join(notes))


def _judge_loop(loop: Loop, recording: Recording, gpu: bool, judge: Judge) -> Verdict:
    if turns_of(loop) >= _MIN_TURNS:
        return judge(as_steps(loop, recording, gpu))
    columns = [
        *((resource, levels) for resource, levels in loop.series.ledger.items()),
        *((pool.resource, [level or 0 for level in pool.live]) for pool in loop.series.pools),
    ]
    for resource, levels in columns:
        gains = [b - a for a, b in pairwise(levels[1:])]
        if gains and min(gains) > 0 and gains[-1] >= scale_of("ledger", resource).notable:
            grown = amount(resource, gains[-1])
            reason = f"It keeps {grown} a turn, but {turns_of(loop)} turns are too few."
            return Verdict("inconclusive", f"{reason} Let it run for {MIN_ITERATIONS} or more.")
    return Verdict(
        "clean", f"Nothing grows in each of its {turns_of(loop)} turns, which shows only a large leak."
    )


def _is_slight(loop: Loop, verdict: Verdict) -> bool:
    small = all(
        leak.resource == "heap" and not leak.pool and 2 * leak.growth < _SLIGHT_BYTES
        for leak in verdict.leaks
    )
    return bool(verdict.leaks) and small and duration_of(loop) < _BRIEF_S


def _name(loop: Loop) -> str:
    return f"{loop.function}() at {loop.place}" if loop.function else f"the loop at {loop.place}"


def _in_turns(loop: Loop, verdict: Verdict) -> Verdict:
    leaks = [leak.model_copy(update={"loop": loop.place}) for leak in verdict.leaks]
    unit = f"An iteration is a {'call' if loop.function else 'turn'} of {_name(loop)}."
    reason = verdict.reason.replace("Raise `iterations` and `seconds`", "Let it run longer")
    return replace(verdict, leaks=leaks, reason=f"{reason} {unit}", iterations=turns_of(loop))


def _unclear(loop: Loop, verdict: Verdict) -> Verdict:
    leak: Leak = verdict.leaks[0]
    reason = (
        f"It keeps {amount(leak.resource, leak.quantity)} in each turn of {_name(loop)}, but that "
        f"ran for only {duration(duration_of(loop))} and may be one-time work. Let the loop that matters "
        "run for most of the program's time, or make its body a step()."
    )
    return replace(verdict, status="inconclusive", reason=reason, leaks=[], iterations=turns_of(loop))
