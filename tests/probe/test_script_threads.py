"""A loop that several threads run is sampled while none of them is in the middle of a turn."""

import pytest

from tests.probe.test_turns import PYTHONS

PASSING = ("clean", "bounded")
LEAK, RATE = "kept.append(bytes(400))", 441
WORKERS = """import random, threading, time
kept = []
def turn(_):
    picture = bytearray(random.randrange(200_000, 900_000))
    time.sleep(random.random() * 0.003)
    {keep}
def work():
    {loop}
for _ in range(3):
    threading.Thread(target=work).start()
"""
OWN_LOOP = "for number in range(300):\n        turn(number)"
LIBRARYS_LOOP = "any(map(turn, range(300)))"
HOLDS_A_PICTURE = """import threading, time
kept, ready = [], threading.Barrier(3)
def work():
    picture = bytearray(2_000_000)
    ready.wait()
    for number in range(300):
        picture = bytearray(2_000_000)
        time.sleep(0.002)
        kept.append(bytes(400))
for _ in range(3):
    threading.Thread(target=work).start()
"""
ONE_IS_STUCK = """import threading, time
def work(is_stuck):
    for number in range(2000):
        time.sleep(0.0002)
        is_stuck and number == 10 and threading.Event().wait()
threading.Thread(target=work, args=(True,), daemon=True).start()
started = time.monotonic()
work(False)
assert time.monotonic() - started < 5, "It waited for the other thread at each of its 150 samples."
"""


@pytest.mark.parametrize(
    ("python", "loop"), [*((python, OWN_LOOP) for python in PYTHONS), (PYTHONS[0], LIBRARYS_LOOP)]
)
def test_a_small_leak_shows_beside_the_large_turns_of_other_threads(judge_script, python, loop):
    result = judge_script(WORKERS.format(keep=LEAK, loop=loop), python)
    assert result["status"] == "leak", result["reason"]
    (leak,) = result["leaks"]
    assert leak["per_iteration"] == pytest.approx(RATE, rel=0.1)
    assert leak["holder"] == "app.kept (list)"


def test_the_same_threads_without_the_leak_pass_with_a_limit_below_it(judge_script):
    result = judge_script(WORKERS.format(keep="", loop=OWN_LOOP))
    assert result["status"] in PASSING, result["reason"]
    assert result["limits"]["heap"] < RATE


@pytest.mark.parametrize("python", PYTHONS)
def test_the_search_for_a_holder_keeps_no_variable_of_another_thread_alive(judge_script, python):
    result = judge_script(HOLDS_A_PICTURE, python)
    assert result["leaks"][0]["holder"] == "app.kept (list)"
    (heap,) = (curve["y"] for curve in result["curves"] if curve["resource"] == "heap")
    assert max(heap) - heap[0] < 1_000_000  # The leak itself comes to 400 kB.


def test_a_thread_that_never_ends_its_turn_holds_up_the_others_only_briefly(judge_script):
    result = judge_script(ONE_IS_STUCK)
    assert result["status"] in PASSING, result["reason"]
