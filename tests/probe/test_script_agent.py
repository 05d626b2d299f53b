"""What the agent does inside a script must not show in that script's memory, or it hides small leaks."""

import json
import sys
from itertools import pairwise

import pytest

from tests.probe.test_turns import PYTHONS, watched

SMALL_LEAK = """import gc, time
{set_up}
kept = []
for _ in range(120):
    kept.append(bytes(300))
    time.sleep(0.002)
    {turn}
"""
# Its first loop ends while the agent is still searching it for a holder.
BRIEF_LOOP_FIRST = """import time
tables = []
for _ in range(12):
    tables.append(bytes(100_000))
for _ in range(150):
    pause = 0.02
    time.sleep(pause)
"""
# Importing a large library leaves such garbage too.
GARBAGE_FIRST = """import gc, time
garbage = [bytes(500_000)]
garbage.append(garbage)
gc.collect()
del garbage
kept = []
for _ in range(10):
    kept.append(bytes(20_000))
    time.sleep(0.02)
"""
# Each search of its many objects takes megabytes, which stay resident when they are freed.
LARGE_HEAP = """import ctypes, gc, time
gc.disable()
table = [[number] for number in range(300_000)]
kept, libc = [], ctypes.CDLL(None)
time.sleep(0.5)
for number in range(400):
    kept.append(bytes(300))
    {turn}
    time.sleep(0.005)
"""
# Its last turn is one that is sampled, and it then gives back all that it kept.
ENDS_AT_A_SAMPLE = """import os, time
file = os.memfd_create("frames")
frame = bytes(100_000)
for number in range(1, 257):
    written = os.write(file, frame)
    time.sleep(0.005 * (number < 256))
os.close(file)
time.sleep(0.2)
"""
# Most of its samples come before the supervisor has twice looked at the worker.
FAST_WORKER = """import os, time
time.sleep(2)
if not os.fork():
    file, frame = os.memfd_create("frames"), bytes(500)
    ends = time.monotonic() + 3
    while time.monotonic() < ends:
        written = os.write(file, frame) + sum(range(2000))
    os._exit(0)
os.wait()
"""
# Native code holds each picture until the next turn, so the search suspects it.
LENDS_A_PICTURE = """import ctypes, time
api, kept, picture = ctypes.pythonapi, [], bytearray(100_000)
api.Py_IncRef.argtypes = api.Py_DecRef.argtypes = [ctypes.c_void_p]
api.Py_IncRef(id(picture))
for _ in range(300):
    lent, picture = id(picture), bytearray(100_000)
    api.Py_DecRef(lent)
    api.Py_IncRef(id(picture))
    kept.append(bytes(300))
    time.sleep(0.002)
"""
DEFINES_BY_EXEC = """import time
kept = []
def main():
    exec("scale = 3")
    for _ in range(120):
        kept.append(bytes(3000))
        time.sleep(0.001)
    assert eval("scale") == 3
main()
"""
LARGEST_STEP = 8000
"""The interpreter keeps up to 5 kB when it first traces. A search's own objects take over 50 kB."""


def largest_step(result, per_turn):
    """Returns how far the heap ever moved from its rate between two samples."""
    (curve,) = (curve for curve in result["curves"] if curve["resource"] == "heap")
    levels = [y - per_turn * x for x, y in zip(curve["x"], curve["y"], strict=True) if x >= 4]
    return max(abs(later - earlier) for earlier, later in pairwise(levels))


@pytest.mark.parametrize(
    ("python", "set_up", "turn"),
    [*((python, "", "") for python in PYTHONS), (PYTHONS[0], "gc.disable()", "gc.collect()")],
)
def test_a_small_leak_keeps_its_rate_and_line_through_the_search_for_its_holder(
    judge_script, python, set_up, turn
):
    result = judge_script(SMALL_LEAK.format(set_up=set_up, turn=turn), python)
    assert largest_step(result, per_turn=350) < LARGEST_STEP
    (leak,) = result["leaks"]
    assert leak["per_iteration"] == pytest.approx(341, rel=0.15)
    assert (leak["holder"], leak["python_line"]) == ("app.kept (list)", "app.py:5: kept.append(bytes(300))")


def test_a_search_that_outlasts_its_loop_leaves_no_step_in_the_next_loop(judge_script):
    result = judge_script(BRIEF_LOOP_FIRST)
    assert result["status"] == "clean" and "a turn of the loop at app.py:5" in result["reason"]
    assert largest_step(result, per_turn=0) < LARGEST_STEP


@pytest.mark.parametrize("python", PYTHONS)
def test_the_search_lets_go_of_a_suspect_that_the_loop_has_dropped(judge_script, python):
    result = judge_script(LENDS_A_PICTURE, python)
    assert largest_step(result, per_turn=350) < 50_000
    assert [leak["holder"] for leak in result["leaks"]] == ["app.kept (list)"]


def test_garbage_from_set_up_hides_no_leak_in_a_short_loop(judge_script):
    result = judge_script(GARBAGE_FIRST)
    assert result["status"] == "leak", result["reason"]
    assert result["leaks"][0]["per_iteration"] == pytest.approx(20_040, rel=0.05)


@pytest.mark.parametrize("turn", ["", "number == 350 and libc.malloc_trim(0)"], ids=["kept", "given back"])
def test_the_search_for_a_holder_leaves_no_step_in_resident_memory(run, write, turn):
    write("app.py", LARGE_HEAP.format(turn=turn))
    ran = run({"cases": [{"path": "app.py", "gpu": False}]})
    assert ran.one()["leaks"][0]["holder"] == "app.kept (list)"
    (job,) = (ran.folder / "jobs").glob("app*.json")
    (recording,) = json.loads(job.read_text())["samples"]["recordings"]
    (loop,) = recording["activity"]["loops"]
    first, *later = loop["series"]["held"]
    assert max(later) - first < 1 << 20 and first - later[-1] < 1 << 20


def test_what_a_script_frees_just_after_its_loop_hides_no_leak_of_resident_memory(judge_script):
    result = judge_script(ENDS_AT_A_SAMPLE)
    assert result["status"] == "leak", result["reason"]
    assert result["leaks"][0]["per_iteration"] == pytest.approx(100_000, rel=0.15)


def test_a_fast_loop_in_a_late_process_has_its_resident_memory_judged(judge_script):
    result = judge_script(FAST_WORKER)
    assert result["status"] == "leak", result["reason"]
    assert result["leaks"][0]["per_iteration"] == pytest.approx(500, rel=0.15)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="exec no longer defines a function's variables")
def test_the_search_for_a_holder_leaves_a_function_what_exec_has_defined(judge_script):
    result = judge_script(DEFINES_BY_EXEC)
    assert result["status"] == "leak", result["reason"]


@pytest.mark.slow
def test_a_script_runs_to_its_end_after_its_supervisor_has_gone(write, tmp_path):
    write("app.py", SMALL_LEAK.format(set_up="", turn="kept[-1] = bytes(3000)") + "print(len(kept))")
    assert watched(PYTHONS[0], tmp_path, "app.py")[0] == "120\n"
