"""Times one round of a Python case. The C twin is in include/driver.c."""

import ctypes
import json
import os
import sys
import time
from typing import Any, Callable, Dict, List

MAX_CALLS = 2000
"""More calls than this do not improve a round's median."""
MIN_CALLS = 5
"""A slow step is called this often even if that takes longer than the round."""

Operation = Callable[[Any], Any]


def gpu_waiter() -> Callable[[], None]:
    """A function that waits for this thread's CUDA context, if the case has loaded the driver."""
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


def time_calls(operation: Operation, state: Any, budget: float) -> List[int]:
    clock, wait = time.perf_counter, gpu_waiter()
    end = clock() + budget / 5
    while clock() < end:
        operation(state)
        wait()
    took: List[int] = []
    end = clock() + budget
    while len(took) < MAX_CALLS and (len(took) < MIN_CALLS or clock() < end):
        started = clock()
        operation(state)
        wait()
        took.append(int((clock() - started) * 1e9))
    return took


def time_round(channel: int, case: Any, state: Any, budget: float) -> None:
    gpu_waiter()()
    started = time.perf_counter()
    case.step(state)
    first = time.perf_counter() - started
    wait = gpu_waiter()  # the first call may have loaded the driver
    started = time.perf_counter()
    wait()
    report: Dict[str, Any] = {"first_ns": int((first + time.perf_counter() - started) * 1e9)}
    report["steps_ns"] = time_calls(case.step, state, budget)
    if hasattr(case, "reference"):
        report["reference_ns"] = time_calls(case.reference, state, budget)
    with open(channel, "wb", closefd=False) as pipe:
        pipe.write(json.dumps(report).encode() + b"\n")
    os.read(channel, 1)
