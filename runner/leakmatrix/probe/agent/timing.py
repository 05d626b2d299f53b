"""Times one round of a Python case. The C twin is in include/driver.c."""

import ctypes
import json
import os
import sys
import time
from typing import Any, Callable, Dict, List

from .case import Case, Operation

MAX_CALLS = 10_000
"""More calls than this improve neither a round's median nor its mean."""
ENOUGH = ((128, 0.0), (24, 0.5), (5, 2.0))
"""A round goes on until it has one of these numbers of calls and seconds, so that it meets a rare stall."""
MAX_RECORDED_CALLS = 64
"""The GPU's work is recorded for this many steps, which is a multiple of the usual periods."""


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


def _is_enough(calls: int, elapsed: float, budget: float) -> bool:
    if calls >= MAX_CALLS or elapsed < budget:
        return calls >= MAX_CALLS
    return any(calls >= least and elapsed >= seconds for least, seconds in ENOUGH)


def record_activity(step: Operation, steps: int) -> None:
    probe, wait = ctypes.CDLL(None), gpu_waiter()
    if probe.leakmatrix_start_activity():
        for count in (1, steps):
            probe.leakmatrix_clear_activity()
            for _ in range(count):
                step()
                wait()
        probe.leakmatrix_save_activity(steps)


def time_calls(operation: Operation, clock: Callable[[], float], budget: float) -> List[int]:
    wait = gpu_waiter()
    end = time.perf_counter() + budget / 5
    while time.perf_counter() < end:
        operation()
        wait()
    took: List[int] = []
    began = time.perf_counter()
    while not _is_enough(len(took), time.perf_counter() - began, budget):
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
    if "LEAKMATRIX_ACTIVITY" in os.environ:
        record_activity(case.step, min(len(report["steps_ns"]), MAX_RECORDED_CALLS))
    elif case.reference:
        report["reference_ns"] = time_calls(case.reference, clock, budget)
    with open(channel, "wb", closefd=False) as pipe:
        pipe.write(json.dumps(report).encode() + b"\n")
    os.read(channel, 1)
