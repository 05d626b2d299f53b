"""Tells a script's set-up, its main loop and its wind-down apart, by how long each of its loops ran."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import Literal

from leakmatrix.measurements.leak.loops import MIN_ITERATIONS
from leakmatrix.model.samples import Loop, Recording

Role = Literal["main", "unclear", "one-time"]

_LONGEST_TURN = 20
"""A turn that took this many times the usual is a pause between two uses of the loop, and is cut to that."""
_SAME_LENGTH = 0.8
"""Loops that overlap, and differ less than this in length, are views of one phase."""
_MIN_CPU_SHARE = 0.01
"""A loop that uses less of a core than this is mostly a wait, and counts for less."""
ONE_TIME_SHARE = 0.5
"""Growth in a loop that ran less than this share of another phase's time is set-up or wind-down."""
_WIND_DOWN_SHARE = 0.5
"""Flat work after a growing loop is only a wind-down if it took less than this share of the loop's time."""
_UNSEEN_WEIGHT = 1 / 4
"""Work in which no loop was seen is more often one large call, such as a save, and counts for less."""
_EXIT_CPU_S = 0.1
"""Printing a result or a traceback takes up to this much CPU time, and is no phase."""


def duration_of(loop: Loop) -> float:
    """Returns the time spent in the loop's turns, without the pauses of a helper that is used at times."""
    points = zip(loop.series.x, loop.series.seconds, strict=True)
    spans = [(b[0] - a[0], max(0, b[1] - a[1])) for a, b in pairwise(points)]
    if not spans:
        return 0
    longest = _LONGEST_TURN * median(seconds / turns for turns, seconds in spans[len(spans) // 2 :])
    return sum(min(seconds, turns * longest) for turns, seconds in spans)


def _overlap(a: Loop, b: Loop) -> float:
    return max(0, min(a.end_s, b.end_s) - max(a.start_s, b.start_s))


def phases(loops: Sequence[Loop]) -> list[Loop]:
    """Returns one loop for each phase of each process, the longest first."""
    left, chosen = sorted(loops, key=duration_of, reverse=True), []
    while left:
        longest = left[0]
        views = [
            loop
            for loop in left
            if loop is longest
            or (loop.pid == longest.pid and _overlap(loop, longest) > (loop.end_s - loop.start_s) / 2)
        ]
        alike = [loop for loop in views if duration_of(loop) >= _SAME_LENGTH * duration_of(longest)]
        chosen.append(
            max(alike, key=lambda loop: (turns_of(loop) >= MIN_ITERATIONS, not loop.function, turns_of(loop)))
        )
        left = [loop for loop in left if not any(loop is view for view in views)]
    return chosen


def turns_of(loop: Loop) -> int:
    return int(loop.series.x[-1])


def cpu_between(recording: Recording, start_s: float, end_s: float) -> float:
    assert recording.activity
    cpu, x = recording.activity.cpu_s or [0], recording.series.x
    first, last = (cpu[min(bisect_left(x, time), len(cpu) - 1)] for time in (start_s, end_s))
    return last - first


def _unseen_work_after(loop: Loop, recording: Recording) -> float:
    assert recording.activity
    stretches = [(max(start, loop.end_s), end) for start, end in recording.activity.between_imports or ()]
    longest = max((cpu_between(recording, start, end) for start, end in stretches if end > start), default=0)
    return longest - loop.probe_cpu_after_s


def role_of(growing: Loop, flat: Sequence[Loop], recording: Recording) -> Role:
    """Says whether growth in a loop is the program's own, given the phases in which nothing grows."""
    length = duration_of(growing)
    earlier, later = [0.0], [_UNSEEN_WEIGHT * max(0, _unseen_work_after(growing, recording) - _EXIT_CPU_S)]
    for other in flat:
        other_length = min(duration_of(other), other.cpu_s / _MIN_CPU_SHARE)
        if _overlap(growing, other) < ONE_TIME_SHARE * (other.end_s - other.start_s):
            (later if other.end_s > growing.end_s else earlier).append(other_length)
    if length < ONE_TIME_SHARE * max(*earlier, *later):
        return "one-time"
    return "main" if length >= max(earlier) and max(later) < _WIND_DOWN_SHARE * length else "unclear"
