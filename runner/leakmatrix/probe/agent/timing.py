"""Times one round of a Python case. The C twin is in include/driver.c."""

import ctypes
import json
import os
import sys
import time
from typing import Any, Callable, Dict, List

from .case import Case, Operation

MAX_CALLS = 2000
"""More calls than this do not improve a round's median."""
MIN_CALLS = 5
"""A slow step is called this often even if that takes longer than the round."""


def gpu_waiter() -> Callable[[], None]:
    """Returns a function that waits for this thread's CUDA context, if the case has loaded the driver."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return lambda: None
    context = ctypes.c_void_p()
    reference = ctypes.byref(context)

    def wait() -> None:
        if cuda.cuCtxGetCurrent(reference) == 0 and context.value and cuda.cuCtxSynchronize():
            sys.exit("error: cuCtxSynchronize failed after a step")

    return wait


def time_calls(operation: Operation, clock: Callable[[], float], budget: float) -> List[int]:
    wait = gpu_waiter()
    end = time.perf_counter() + budget / 5
    while time.perf_counter() < end:
        operation()
        wait()
    took: List[int] = []
    end = time.perf_counter() + budget
    while len(took) < MAX_CALLS and (len(took) < MIN_CALLS or time.perf_counter() < end):
        started = clock()
        operation()
        wait()
        took.append(int((clock() - started) * 1e9))
    return took


def time_round(channel: int, case: Case, budget: float) -> None:
    clock = case.events.clock
    gpu_waiter()()
    started = clock()
    case.step()
    first = clock() - started
    wait = gpu_waiter()  # the first call may have loaded the driver
    started = clock()
    wait()
    report: Dict[str, Any] = {"first_ns": int((first + clock() - started) * 1e9)}
    report["steps_ns"] = time_calls(case.step, clock, budget)
    if case.reference:
        report["reference_ns"] = time_calls(case.reference, clock, budget)
    with open(channel, "wb", closefd=False) as pipe:
        pipe.write(json.dumps(report).encode() + b"\n")
    os.read(channel, 1)
