"""The agents must not change a variable that a program's threads share through a closure."""

import pytest

from tests.probe.test_turns import PYTHONS

COUNTER = """import sys, threading
sys.setswitchinterval(1e-5)
kept = []
def step(_, turns=200):
    count, lock = 0, threading.Lock()
    def work():
        nonlocal count
        for _ in range(turns):
            kept.append(bytes(100))
            with lock:
                count += 1
    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert count == 4 * turns, count
if __name__ == "__main__":
    step(None, 8000)
"""


@pytest.mark.parametrize("python", PYTHONS)
def test_no_update_of_a_shared_counter_is_lost(run, write, python):
    write("app.py", COUNTER)
    matrix = {
        "axes": {"stack": {"versions": {"own": {"python": python}}}},
        "cases": [
            {"name": "script", "command": [python, "app.py"], "gpu": False},
            {"name": "steps", "path": "app.py", "gpu": False, "iterations": 64},
        ],
    }
    ran = run(matrix)
    for result in map(ran.one, ("script", "steps")):
        assert result["status"] == "leak", result["reason"]
    # It keeps 141 B a turn. What threads keep while the agent works must not pass for the agent's own.
    assert ran.one("script")["leaks"][0]["per_iteration"] > 120
