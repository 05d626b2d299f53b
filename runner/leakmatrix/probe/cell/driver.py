"""Runs a Python case: loops step() under the supervisor, or times it. The C twin is include/driver.c.

This file is run as a script, in the case's process, and imports nothing from beside it.
"""

import ctypes
import faulthandler
import gc
import importlib.util
import itertools
import json
import linecache
import os
import sys
import threading
import time
from typing import Any, Callable, Dict, List, Tuple

MAX_CALLS, MIN_CALLS = 2000, 5
TRACING = 2

Operation = Callable[[Any], Any]


def load(path: str) -> Any:
    sys.argv = [path]
    sys.path[0] = os.path.dirname(path)
    name = os.path.splitext(os.path.basename(path))[0]
    name = name + "_case" if name in sys.modules else name
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    case = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(case)
    if not callable(getattr(case, "step", None)):
        sys.exit(f"error: {os.path.basename(path)} defines no step(state). To run a script, use `command`.")
    return case


def name_lines(probe: Any, folder: str) -> None:
    """From now on, tells the probe which line of the case's own files each thread is on."""
    numbers: Dict[Tuple[str, int], int] = {}
    listing = os.open(os.environ["LEAKMATRIX_LINES"], os.O_WRONLY | os.O_APPEND)
    new_line = threading.Lock()

    def is_own(frame: Any) -> bool:
        return bool(frame and frame.f_code.co_filename.startswith(folder + os.sep))

    def on_event(frame: Any, event: str, _: Any) -> Any:
        if event == "return":
            frame = frame.f_back
            while frame and not is_own(frame):
                frame = frame.f_back
        if not is_own(frame):
            return None
        place = frame.f_code.co_filename, frame.f_lineno
        if place not in numbers:
            text = f"{os.path.relpath(place[0], folder)}:{place[1]}: {linecache.getline(*place).strip()}"
            with new_line:
                os.write(listing, json.dumps(text).encode() + b"\n")
                numbers[place] = next(counter)
        probe.leakmatrix_line(numbers[place])
        return on_event

    counter = itertools.count(1)
    threading.settrace(on_event)
    getattr(threading, "settrace_all_threads", sys.settrace)(on_event)


def watch_loop(channel: int, step: Operation, state: Any, folder: str) -> None:
    probe = ctypes.PyDLL(None)  # keeps the GIL, so the case's other threads stand still during a sample
    tick = probe.leakmatrix_tick
    # It keeps up to 4,096 attribute names alive, which looks like a leak in a slow loop.
    clear_type_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
    tracing = False
    for sample in itertools.count():
        # Garbage is no leak. Collecting before every sample is cheap once start-up's objects are frozen.
        gc.collect()
        clear_type_cache()
        if sample < 2 and hasattr(gc, "freeze"):
            gc.freeze()
        answer = probe.leakmatrix_sample(channel)
        if not answer:
            break
        if answer == TRACING and not tracing:
            tracing = True
            name_lines(probe, folder)
        step(state)
        while not tick():
            step(state)
    sys.settrace(None)
    if hasattr(gc, "unfreeze"):
        gc.unfreeze()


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


def main() -> None:
    faulthandler.enable()
    path = sys.argv[1]
    channel = int(os.environ["LEAKMATRIX_CHANNEL"])
    os.set_inheritable(channel, False)
    case = load(path)
    state = case.setup() if hasattr(case, "setup") else None
    if "LEAKMATRIX_ROUND_MS" in os.environ:
        time_round(channel, case, state, int(os.environ["LEAKMATRIX_ROUND_MS"]) / 1000)
    else:
        watch_loop(channel, case.step, state, os.path.dirname(path))
    if hasattr(case, "teardown"):
        case.teardown(state)


if __name__ == "__main__":
    main()
