"""Runs a Python case: loops step() under the supervisor, or times it. The C twin is include/driver.c."""

import ctypes
import faulthandler
import gc
import importlib.util
import itertools
import os
import sys
from typing import Any

from . import pools
from .lines import name_lines
from .pools.reports import save_lines, send_levels
from .timing import Operation, time_round

TRACING = 2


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


def watch_loop(channel: int, step: Operation, state: Any, folder: str) -> None:
    probe = ctypes.PyDLL(None)  # keeps the GIL, so the case's other threads stand still during a sample
    tick = probe.leakmatrix_tick
    # It keeps up to 4,096 attribute names alive, which looks like a leak in a slow loop.
    clear_type_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
    tracing = False
    for sample in itertools.count():
        # Garbage is no leak. Collecting before every sample is cheap once start-up's objects are frozen.
        gc.collect()
        send_levels(channel)
        clear_type_cache()
        if sample < 2 and hasattr(gc, "freeze"):
            gc.freeze()
        answer = probe.leakmatrix_sample(channel)
        if not answer:
            break
        if answer == TRACING and not tracing:
            tracing = True
            pools.start_tracing(lambda file: file.startswith(folder + os.sep))
            name_lines(probe, folder)
        step(state)
        while not tick():
            step(state)
    sys.settrace(None)
    save_lines(folder)
    if hasattr(gc, "unfreeze"):
        gc.unfreeze()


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
