"""A bundle measures the rate that a case was written to have, and prints it beside the reported one."""

import re
import subprocess
import sys

import pytest

from leakmatrix.app.repro.findings import findings
from leakmatrix.model.results import Leak, Result
from tests.app.test_repro import repro, run_bundle
from tests.stacks.supplies import case

__all__ = ["repro"]
pytestmark = pytest.mark.usefixtures("cache")

SMALL_BLOCKS = """
#include <leakmatrix.h>
#include <fcntl.h>
void step(void *) { for (int i = 0; i < 50; i++) *(char *volatile)new char[8] = 1; open("/dev/null", 0); }
"""
# Two processes keep untouched memory until they end, after a start-up that takes more than they ever keep.
FREED_AT_EXIT = """
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>
int main(int, char **words) {
  fork();
  free(malloc(1 << 30));
  int count = atoi(words[1]);
  static void *kept[1 << 20];
  for (int i = 0; i < count; i++) kept[i] = malloc(30000), usleep(20);
  for (int i = 0; i < count; i++) free(kept[i]);
  wait(0);
}
"""
SCRIPT = """
import time
model = [bytearray(50000) for _ in range(300)]
kept = []
def main():
    while {condition}:
        kept.append(bytearray(10000))
        time.sleep(0.0005)
main()
"""
STEPS = """
import mmap, os, threading
kept, file, never = [], os.memfd_create("log"), threading.Event()
def step(state):
    {}
"""
ARROW = """
class Pool:
    backend_name, used = "mimalloc", 0
    def bytes_allocated(self): return self.used
pool = Pool()
def default_memory_pool(): return pool
"""


def compared(text):
    """Returns the reported and the measured rate of each finding."""
    lines = re.findall(r"^- (.+): reported ([\d,.]+) .*, measured (-?[\d,]+\.\d+)\.", text, re.MULTILINE)
    return {name: [float(rate.replace(",", "")) for rate in rates] for name, *rates in lines}


@pytest.fixture
def shown(measure, repro, write):
    def measure_and_reproduce(file, source, **settings):
        write(file, source)
        measure({"cases": [case(file, name="it") | settings]})
        return run_bundle(repro("it"))

    return measure_and_reproduce


def test_small_blocks_count_without_mallocs_overhead(shown):
    rates = compared(shown("case.cpp", SMALL_BLOCKS))
    assert rates["heap"] == pytest.approx([400, 400], rel=0.02)
    assert rates["file descriptor"] == [1, 1]


def test_a_programs_processes_add_up_without_their_start_up(shown):
    text = shown("app.cpp", FREED_AT_EXIT, args="{iterations}")
    assert compared(text)["heap"] == pytest.approx([60_000, 60_000], rel=0.1), text


@pytest.mark.parametrize(("condition", "settings"), [("len(kept) < 600", {}), ("True", {"seconds": 1.5})])
def test_a_script_is_measured_per_turn_of_its_loop(condition, settings, shown):
    text = shown("app.py", SCRIPT.format(condition=condition), iterations=None, **settings)
    assert "turns of app.py:6" in text
    assert compared(text)["heap"][1] == pytest.approx(10_060, rel=0.02)
    assert "They agree within 20%" in text


@pytest.mark.parametrize(
    ("line", "name", "rate"),
    [
        ("os.write(file, bytes(65536))", "resident memory", 65536),
        ("kept.append(mmap.mmap(-1, 65536))", "mapped memory", 65536),
        ("import pyarrow; pyarrow.pool.used += 16384", "heap in Arrow's pool", 16384),
    ],
    ids=["resident", "mapped", "pool"],
)
def test_each_resource_has_its_gauge(line, name, rate, shown, write):
    write("pyarrow.py", ARROW)
    text = shown("case.py", STEPS.format(line), iterations=2000 if "os.write" in line else 200)
    assert compared(text)[name] == pytest.approx([rate, rate], rel=0.1), text


def test_threads_are_shown_with_their_stacks(shown):
    line = "threading.stack_size(1 << 20), threading.Thread(target=never.wait, daemon=True).start()"
    rates = compared(shown("case.py", STEPS.format(line)))
    assert rates["thread"] == [1, 1]
    assert rates["mapped memory"] == pytest.approx([1 << 20, 1 << 20], rel=0.2)


def test_without_a_compiler_it_says_that_the_heap_includes_overhead(measure, repro, write):
    write("case.py", STEPS.format("kept.append(bytearray(5000))"))
    measure({"cases": [case("case.py")]})
    command = [sys.executable, "-S", repro("case") / "run.py"]
    text = subprocess.check_output(command, env={"PATH": "/nowhere"}, text=True)
    assert compared(text)["heap"] == pytest.approx([5060, 5090], rel=0.05)
    assert "includes malloc's overhead" in text


def test_what_has_no_gauge_says_why():
    leaks = [
        Leak(resource="stream", per_iteration=1),
        Leak(resource="device", per_iteration=512, pool="mine"),
        Leak(resource="device", per_iteration=64, pool="cupy", idle=True),
        Leak(resource="heap", per_iteration=None, per_second=9000),
    ]
    stream, own, idle, heap = findings(Result(case="it", cell={}, status="leak", reason="", leaks=leaks))
    assert stream.gauge is None and "CUDA has no counter" in stream.note
    assert own.gauge is None and "reports its blocks only to leakmatrix" in own.note
    assert idle.gauge == "cupy device idle"
    assert (heap.gauge, heap.unit) == ("heap", "B per second") and "machine's speed" in heap.note


def test_a_script_with_its_own_search_path_has_its_pool_read(shown, write):
    write("deps/pyarrow.py", ARROW)
    script = (
        "import pyarrow, time\nfor _ in range(600):\n    pyarrow.pool.used += 16384\n    time.sleep(0.001)\n"
    )
    text = shown("app.py", script, iterations=None, env={"PYTHONPATH": "deps"})
    assert compared(text)["heap in Arrow's pool"] == pytest.approx([16384, 16384], rel=0.05), text
