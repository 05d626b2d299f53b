"""Reads the lifetimes of the allocation sites of a program."""

import re
from typing import Literal

from leakmatrix.measurements.leak.phases import ONE_TIME_SHARE
from leakmatrix.measurements.leak.readings import MIN_SECONDS
from leakmatrix.model.resources import MEMORY, Resource
from leakmatrix.model.samples import Lifetime, Recording, Site
from leakmatrix.model.units import KIB

_START_UP = re.compile(r"PyImport_|Py_Initialize|dlopen|_dl_|cuInit|cuDevicePrimaryCtxRetain|cuCtxCreate")

MIN_HEAP_HIGHS, _MIN_OTHER_HIGHS = 200, 48
"""A set-up seldom makes this many allocations from one stack in a burst. CUDA objects come in fewer."""
_MIN_SPREAD_HIGHS = 8
"""This many are enough if they are spread over a third of the run."""
_MIN_BYTES = 4 * KIB
"""A site that holds less than a page is not worth a finding."""
_EXIT_SLACK, _PYTHON_EXIT_SLACK = (15e6, 32), (50e6, 20_000)
"""A process takes up to these nanoseconds and allocations to exit, and an interpreter takes more."""
_PLATEAU_SHARE = 1 / 4
"""A site that was flat for less than this share of the time that it rose has not clearly stopped."""
_OVERDUE_GAPS = 2.5
"""A site has stopped only once it has been flat for this many times its last gap between highs."""
_LOOP_NS = 50e6
"""A site that rose for this long was in a loop that does work, and not in a burst of allocations."""
_STRETCHED_BURST_NS = 10 * _LOOP_NS
"""A busy machine may stretch a burst to this long, though it takes no more CPU time."""
_WORK_NS = 2e6
"""A process that takes more CPU time than this after a burst was freed does more than print and return."""
_HELPER_SHARE = 0.1
"""A process that had less than this share of the run's time, and of its CPU time, only did an errand."""


def lifetimes(recording: Recording, resource: Resource) -> list[tuple[Site, Lifetime]]:
    """Returns the sites of a resource, without those of a start-up."""
    return [
        (site, site.life)
        for site in recording.sites
        if site.resource == resource and site.life
        if resource not in ("heap", "mapped")
        or not any(_START_UP.match(f.function or "") for f in site.stack)
    ]


def rose_often(life: Lifetime, resource: Resource, seconds: float) -> bool:
    """A burst of a few allocations is a set-up; the same few, spread over the process's life, are not."""
    is_spread = life.rising[0] / 1e9 > max(seconds / 3, MIN_SECONDS)
    fewest = _MIN_SPREAD_HIGHS if is_spread else MIN_HEAP_HIGHS if resource == "heap" else _MIN_OTHER_HIGHS
    return life.highs >= fewest and (resource not in MEMORY or life.peak >= _MIN_BYTES)


def _is_overdue(plateau: float, rising: float, gap: float, slack: float) -> bool:
    return plateau > max(rising * _PLATEAU_SHARE, _OVERDUE_GAPS * gap) + slack


def is_still_rising(life: Lifetime) -> bool:
    """Returns whether its next high was not overdue, by time or by allocations, when its life ended."""
    slack = _PYTHON_EXIT_SLACK if life.process.startswith("python") else _EXIT_SLACK
    return not any(map(_is_overdue, life.plateau, life.rising, life.last_gap, slack))


def is_a_helpers(life: Lifetime, recording: Recording) -> bool:
    """Returns whether the site is in a brief child, such as fc-list, whose memory goes when it ends."""
    if not (life.cpu_ns and recording.activity and recording.activity.cpu_s):
        return False
    cpu_s, seconds = sum(life.cpu_ns) / 1e9, (life.cpu_ns[0] + life.rising[0] + life.plateau[0]) / 1e9
    is_brief = seconds < _HELPER_SHARE * recording.ending.seconds
    return is_brief and cpu_s < _HELPER_SHARE * max(recording.activity.cpu_s)


def course(life: Lifetime, resource: Resource, was_stopped: bool) -> Literal["growing", "unsure", "levelled"]:
    """Says whether a site that rose often did so in the program's main loop, and to the end of that loop."""
    if not life.cpu_ns:
        return "growing" if is_still_rising(life) else "levelled"
    before, rising, plateau = life.cpu_ns
    is_long, on_host = life.rising[0] >= _LOOP_NS, resource in ("heap", "mapped")
    if on_host and life.cpu_after_ns > (rising / ONE_TIME_SHARE if is_long else _WORK_NS):
        return "levelled"  # It was freed before the program's main work.
    if on_host and life.cpu_after_ns > max(rising, _WORK_NS):
        return "levelled" if life.rising[0] < _STRETCHED_BURST_NS else "unsure"
    if is_still_rising(life):
        is_wind_down = on_host and life.freed and before >= _LOOP_NS and rising < before * _PLATEAU_SHARE
        return "levelled" if is_wind_down else "growing"
    allocated_on = _is_overdue(life.plateau[1], life.rising[1], life.last_gap[1], _EXIT_SLACK[1])
    if not allocated_on and not _is_overdue(plateau, rising, 0, _EXIT_SLACK[0]):  # It only waited afterwards.
        if is_long or not on_host:
            return "growing"
        return "levelled" if life.freed or was_stopped else "unsure"
    return "unsure" if is_long and rising > max(before, plateau) else "levelled"
