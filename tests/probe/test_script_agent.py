"""What the agent does inside a script must not show in that script's memory, or it hides small leaks."""

from itertools import pairwise

import pytest

from tests.probe.test_turns import PYTHONS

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
LARGEST_STEP = 8000
"""The interpreter keeps up to 5 kB when it first traces. A search's own objects take over 50 kB."""


@pytest.fixture
def judge(run, write):
    def judge_script(source, python=PYTHONS[0]):
        write("app.py", source)
        return run({"cases": [{"name": "app", "command": [python, "app.py"], "gpu": False}]}).one()

    return judge_script


def largest_step(result, per_turn):
    """Returns how far the heap ever moved from its rate between two samples."""
    (curve,) = (curve for curve in result["curves"] if curve["resource"] == "heap")
    levels = [y - per_turn * x for x, y in zip(curve["x"], curve["y"], strict=True) if x >= 4]
    return max(abs(later - earlier) for earlier, later in pairwise(levels))


@pytest.mark.parametrize(
    ("python", "set_up", "turn"),
    [*((python, "", "") for python in PYTHONS), (PYTHONS[0], "gc.disable()", "gc.collect()")],
)
def test_a_small_leak_keeps_its_rate_and_line_through_the_search_for_its_holder(judge, python, set_up, turn):
    result = judge(SMALL_LEAK.format(set_up=set_up, turn=turn), python)
    assert largest_step(result, per_turn=350) < LARGEST_STEP
    (leak,) = result["leaks"]
    assert leak["per_iteration"] == pytest.approx(341, rel=0.15)
    assert (leak["holder"], leak["python_line"]) == ("app.kept (list)", "app.py:5: kept.append(bytes(300))")


def test_a_search_that_outlasts_its_loop_leaves_no_step_in_the_next_loop(judge):
    result = judge(BRIEF_LOOP_FIRST)
    assert result["status"] == "clean" and "a turn of the loop at app.py:5" in result["reason"]
    assert largest_step(result, per_turn=0) < LARGEST_STEP


def test_garbage_from_set_up_hides_no_leak_in_a_short_loop(judge):
    result = judge(GARBAGE_FIRST)
    assert result["status"] == "leak", result["reason"]
    assert result["leaks"][0]["per_iteration"] == pytest.approx(20_040, rel=0.05)
