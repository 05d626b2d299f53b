"""Timing through the real runner. Steps sleep, so that a busy machine changes little."""

import pytest

PYTHON = """
import os, time
PAUSE = float(os.environ["LEAKMATRIX_VERSION_SLEEPY"]) / 1000
def setup():
    assert "leakmatrix" not in os.environ.get("LD_PRELOAD", "")
    with open(os.environ["TURNS"], "a") as turns:
        print(os.environ["LEAKMATRIX_VERSION_SLEEPY"], file=turns)
    return [0.1]
def step(pauses):
    time.sleep(pauses.pop() if pauses else PAUSE)
def reference(state):
    time.sleep(0.005)
"""


def test_rounds_are_interleaved_and_a_regression_is_a_finding(run, write, tmp_path):
    write("nap.py", PYTHON)
    write("empty/README", "")
    case = {
        "path": "nap.py",
        "gpu": False,
        "measure": "timing",
        "rounds": 6,
        "env": {"TURNS": str(tmp_path / "turns")},
    }
    ran = run({"axes": {"sleepy": {"path": "empty", "versions": ["10", "30"]}}, "cases": [case]})
    quick, slow = (result["timing"] for result in ran.results)
    assert 0.01 <= quick["median_s"] < 0.02 < 0.03 <= slow["median_s"] < 0.1 <= slow["first_call_s"]
    assert slow["interval_s"][0] <= slow["median_s"] <= slow["p95_s"]
    assert slow["ratio"] == pytest.approx(slow["median_s"] / slow["reference_s"]) and slow["ratio"] > 3
    assert (quick["slower"], slow["slower"]["than"], ran.code) == (None, "10", 1)
    assert ran.results[0]["measured"] == ["timing"] and "not measured" in ran.results[0]["reason"]
    turns = (tmp_path / "turns").read_text().split()
    assert [set(turns[at : at + 2]) for at in range(0, 12, 2)] == [{"10", "30"}] * 6


def test_cpp_cases_and_programs_are_timed(run, write):
    write("nap.cpp", '#include "leakmatrix.h"\n#include <unistd.h>\nvoid step(void *) { usleep(10000); }\n')
    write("naps.py", "import sys, time\ntime.sleep(0.1 + 0.01 * int(sys.argv[1]))\n")
    timed = {"gpu": False, "measure": "timing", "rounds": 3}
    cases = [
        {"path": "nap.cpp", **timed},
        {"path": "naps.py", "args": "{iterations}", "iterations": 60, **timed},
    ]
    loop, program = (result["timing"] for result in run({"cases": cases}).results)
    assert 0.01 <= loop["median_s"] < 0.02
    assert program["median_s"] == pytest.approx(0.01, rel=0.5) and program["first_call_s"] > 0.1


@pytest.mark.index
@pytest.mark.slow
def test_nvrtc_12_1_compiles_much_slower_than_12_4(run):
    case = {"name": "nvrtc_compile", "measure": "timing", "rounds": 3}
    ran = run({"axes": {"cuda": ["12.1", "12.4"]}, "cases": [case]})
    old, new = (result["timing"]["median_s"] for result in ran.results)
    assert old > 1.5 * new
    assert [lib["version"] for r in ran.results for lib in r["loaded"] if lib["version"]] == ["12.1", "12.4"]
