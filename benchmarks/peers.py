"""Other leak detectors on the same scenarios, each with the fairest settings found for it.

    python -m benchmarks.peers

It needs compute-sanitizer on PATH, and torch, expecttest and psleak in this Python.
"""

import argparse
import ctypes
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from benchmarks import ours
from benchmarks.ours import FOLDER, SCENARIOS
from benchmarks.tables import print_scores

FORKS = multiprocessing.get_context("forkserver")
WARM_UP, MEASURED = 1100, 3000
"""The warm-up is past every cache in the scenarios, which a real user would have to guess."""


def _fraction(name):
    """Loops that take much each time are cut short, as a user would."""
    scenario = SCENARIOS[name]
    cost = {"context": 530 << 20, "thread": 8 << 20}.get(scenario.resource) or scenario.rate or 1
    return min(1 / 4 if scenario.library else 1, (4 << 30) / cost / (WARM_UP + MEASURED))


def _free_memory():
    import allocators

    free = ctypes.c_size_t()
    allocators.cu("cuCtxSynchronize")
    allocators.cu("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(ctypes.c_size_t()))
    return free.value


def _in_turn(name, gpu_lock, answer):
    """Importing takes longer than the loop, and needs no turn on the GPU."""
    import torch.testing._internal.common_utils  # noqa: F401

    if SCENARIOS[name].gpu:
        gpu_lock.acquire()  # the parent releases it, once this process has given its memory back
        answer.send("locked")
    with ours.stranger() if SCENARIOS[name].beside_stranger else nullcontext():
        answer.send(_one_loop(name))
    os._exit(0)


def _one_loop(name):
    """Before and after, PyTorch's check and Triton's heap snapshots all watch the same loop."""
    import case
    import psutil
    from torch.testing._internal.common_utils import CudaMemoryLeakCheck, TestCase

    gpu, loop, heap = SCENARIOS[name].gpu, case.setup(name), []
    warm_up, measured = (max(2, int(count * _fraction(name))) for count in (WARM_UP, MEASURED))
    for _ in range(warm_up):
        next(loop)
    found = {"torch": False, "drop": 0}
    try:
        with CudaMemoryLeakCheck(TestCase(), name) if gpu else nullcontext():
            before = _free_memory() if gpu else 0
            for i in range(measured):
                next(loop)
                if i % (measured // 200 + 1) == 0:
                    heap.append(sum(psutil.heap_info()[:2]))
            found["drop"] = before - _free_memory() if gpu else 0
    except RuntimeError as error:
        if "leak" not in str(error):
            raise
        found["torch"] = True
    late = sorted(heap[len(heap) // 2 :])
    late = late[len(late) // 20 : len(late) - len(late) // 20]
    return found | {"heap": max(late) - statistics.mean(late)}


def _psleak(name):
    import case
    import psleak

    loop, share = case.setup(name), _fraction(name)
    test = psleak.MemoryLeakTestCase()
    # Counters would blame a scenario's first call for what it sets up, and cycles are no leak.
    for _ in range(max(1, int(WARM_UP * share))):
        next(loop)
    try:
        checkers = psleak.Checkers.exclude("gcgarbage")
        test.execute(next, loop, warmup_times=1, times=max(2, int(200 * share)), retries=5, checkers=checkers)
    except psleak.Error:
        os._exit(10)
    os._exit(0)


def _loop_peers(name, gpu_lock):
    """In a process of its own, one at a time on the GPU: they read the whole GPU's memory."""
    mine, theirs = FORKS.Pipe()
    process = FORKS.Process(target=_in_turn, args=(name, gpu_lock, theirs))
    process.start()
    process.join()
    answers = []
    while mine.poll():
        answers.append(mine.recv())
    if "locked" in answers:
        gpu_lock.release()
    return next((answer for answer in answers if answer != "locked"), None)


def psleak_status(name):
    command = [sys.executable, "-m", "benchmarks.peers", "--psleak-on", name]
    done = subprocess.run(command, env=os.environ | {"PYTHONMALLOC": "malloc"}, capture_output=True)
    return {0: "clean", 10: "leak"}.get(done.returncode, "error")


def sanitizer_status(name):
    """What is alive at the end is a leak only if a longer run leaves more."""

    def leaked(iterations):
        options = [
            "--leak-check",
            "full",
            "--show-backtrace",
            "no",
            "--print-limit",
            "1",
            "--target-processes",
            "all",
        ]
        program = [sys.executable, FOLDER / "case.py", name, str(max(1, int(iterations * _fraction(name))))]
        said = subprocess.run(
            ["compute-sanitizer", *options, *program], capture_output=True, text=True
        ).stdout
        found = re.findall(r"LEAK SUMMARY: (\d+) bytes", said)
        return sum(map(int, found)) if found else None if SCENARIOS[name].gpu else 0

    longer = leaked(WARM_UP + 600)
    if longer is None:
        return "error"
    return "leak" if longer and longer > (leaked(WARM_UP) or 0) else "clean"


def _statuses(loops, leaks):
    return {
        name: "error" if not found else "leak" if leaks(found) else "clean" for name, found in loops.items()
    }


def loop_scores():
    FORKS.set_forkserver_preload(["torch"])
    gpu_lock = FORKS.Lock()
    with ThreadPoolExecutor(8) as pool:
        loops = dict(
            zip(SCENARIOS, pool.map(lambda name: _loop_peers(name, gpu_lock), SCENARIOS), strict=True)
        )
    tuned = {
        limit: _statuses(loops, lambda found, limit=limit: found["heap"] > limit)
        for limit in (1e3, 1e4, 1e5, 1e6, 1e7)
    }
    best = max(tuned, key=lambda limit: sum(ours.grade(*item) == "right" for item in tuned[limit].items()))
    return {
        "Before and after": _statuses(loops, lambda found: found["drop"] > 0),
        "PyTorch's leak check": _statuses(loops, lambda found: found["torch"]),
        "Triton's rule, 100 MB": _statuses(loops, lambda found: found["heap"] > 100e6),
        f"Triton's rule, tuned on these scenarios to {best / 1e3:g} kB": tuned[best],
    }


def main():
    programs = {"psleak": psleak_status, "compute-sanitizer": sanitizer_status}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["loops", *programs])
    parser.add_argument("--psleak-on", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.psleak_on:
        _psleak(options.psleak_on)
    if options.only in (None, "loops"):
        print_scores(loop_scores())
    for peer, status in programs.items():
        if options.only in (None, peer):
            with ThreadPoolExecutor(max(1, os.cpu_count() // 2)) as pool:
                print_scores({peer: dict(zip(SCENARIOS, pool.map(status, SCENARIOS), strict=True))})


if __name__ == "__main__":
    main()
