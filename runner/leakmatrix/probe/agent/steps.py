"""Runs a Python case: loops step() under the supervisor, or times it. The C twin is include/driver.c."""

import contextlib
import ctypes
import faulthandler
import gc
import itertools
import os
import sys
from typing import Any, NamedTuple, Optional

from . import collector, holders, pools
from .case import Case
from .holders.loop import leaves_gpu_garbage, save, search_loop
from .lines import name_lines
from .outputs import record_outputs
from .pools.peaks import save_peaks
from .pools.reports import save_lines, send_levels
from .timing import time_round

TRACING = 2

_FROZEN_SAMPLES = 2
"""What setup and the first step made is frozen, which makes a collection before each later sample cheap."""
_SEARCH_SHARE = 8
"""The search for a holder runs one further step for this many, so it takes little more memory."""
_MIN_SEARCH_STEPS, _MAX_SEARCH_STEPS = 4, 2048
"""Fewer steps show no repetition. More would only find leaks that are too rare to have a steady rate."""
_ENOUGH_SEARCH_STEPS = 32
"""What leaks in every step stands out from the probe's own objects after this many."""


class Watched(NamedTuple):
    steps: int
    traced_steps: int
    """The host has stacks taken only if something grows, and for as long as it takes to see that repeat."""
    left_garbage: bool


def watch_loop(probe: Any, channel: int, case: Case) -> Watched:
    step, tick = case.step, probe.leakmatrix_tick
    steps, left_garbage = 0, False
    traced_from: Optional[int] = None
    for sample in itertools.count():
        # Garbage is no leak, but only in a program that would collect it.
        if collector.is_collecting():
            found = gc.collect()
            left_garbage = left_garbage or (found > 0 and sample >= _FROZEN_SAMPLES)
            if sample < _FROZEN_SAMPLES and hasattr(gc, "freeze"):
                gc.freeze()
        send_levels(channel)
        collector.clear_type_cache()
        answer = probe.leakmatrix_sample(channel)
        if not answer:
            break
        if answer == TRACING and traced_from is None:
            traced_from = steps
            pools.start_tracing(case.is_own_file)
            name_lines(probe, case.folder)
        step()
        steps += 1
        while not tick():
            step()
            steps += 1
    if traced_from is not None:  # Otherwise the process may go on to another test, which may be traced.
        sys.settrace(None)
        probe.leakmatrix_trace(0)
    save_lines(case.folder)
    return Watched(steps, 0 if traced_from is None else steps - traced_from, left_garbage)


def find_holders(channel: int, case: Case, watched: Watched) -> None:
    """Runs a few more steps between two censuses. The samples are complete, so this cannot disturb them."""
    if not holders.is_wanted():
        return
    if watched.traced_steps:
        steps = max(_MIN_SEARCH_STEPS, min(watched.steps // _SEARCH_SHARE, _MAX_SEARCH_STEPS))
    elif watched.left_garbage and collector.is_collecting() and leaves_gpu_garbage(case.step):
        steps = _MIN_SEARCH_STEPS
    else:
        return
    os.write(channel, b"searching\n")
    named = {"state": case.state, "event_loop": case.events.loop}
    enough = max(_ENOUGH_SEARCH_STEPS, 2 * watched.traced_steps)
    save(search_loop(case.step, steps, case.is_own_file, named, enough))
    os.write(channel, b"searched\n")


def weigh_loop(channel: int, case: Case, agent_bytes: int = 0) -> None:
    """Loops with no collection and no reading between the steps, since garbage is part of a peak."""
    probe = ctypes.CDLL(None)
    os.write(channel, str(agent_bytes).encode())
    while probe.leakmatrix_sample(channel):
        case.step()
        while not probe.leakmatrix_tick():
            case.step()
        save_peaks()


def main(agent_bytes: int) -> None:
    """`agent_bytes` is how much resident memory it took to import the agent."""
    faulthandler.enable()
    channel = int(os.environ["LEAKMATRIX_CHANNEL"])
    os.set_inheritable(channel, False)
    case = Case(sys.argv[1])
    # Tasks that are left open would be logged at exit, after the error that matters.
    with contextlib.closing(case.events):
        case.set_up()
        if "LEAKMATRIX_ROUND_MS" in os.environ:
            time_round(channel, case, int(os.environ["LEAKMATRIX_ROUND_MS"]) / 1000)
        elif "LEAKMATRIX_OUTPUT" in os.environ:
            record_outputs(case, os.environ["LEAKMATRIX_OUTPUT"])
            os.write(channel, b"{}\n")
            os.read(channel, 1)
        elif "LEAKMATRIX_POOL_PEAKS" in os.environ:
            weigh_loop(channel, case, agent_bytes)
        else:
            probe = ctypes.PyDLL(None)  # It keeps the GIL, so other threads stand still in a sample.
            find_holders(channel, case, watch_loop(probe, channel, case))
            if hasattr(gc, "unfreeze"):
                gc.unfreeze()
        case.tear_down()
