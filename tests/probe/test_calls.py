"""What a watched process can ask of the probe."""

import os
import subprocess
import sys

import pytest

from leakmatrix.probe import kit
from leakmatrix.probe.cell.counters import NOTE_EXIT, TRACE, WILL_TRACE, SharedCounters
from leakmatrix.stacks.cache import Cache

START = """
import ctypes, os, time
c = ctypes.CDLL(None)
c.malloc.restype = ctypes.c_void_p
c.free.argtypes = [ctypes.c_void_p]
def heap():
    levels = (ctypes.c_int64 * 16)()
    c.leakmatrix_levels(levels)
    return levels[2]
"""


@pytest.fixture
def watched(tmp_path):
    def run(script, flags=WILL_TRACE):
        counters = SharedCounters(str(tmp_path / "counters"), flags | NOTE_EXIT)
        probe = kit.probe_folder(Cache()) / "libleakmatrix.so"
        env = os.environ | {"LD_PRELOAD": str(probe), "LEAKMATRIX_COUNTERS": counters.path}
        subprocess.run([sys.executable, "-S", "-c", START + script], env=env, check=True, timeout=60)
        return counters

    return run


def test_levels_are_those_of_the_calling_process(watched):
    watched("""
before = heap()
c.malloc(10**6)
if not os.fork():
    c.malloc(3 * 10**6)
    os._exit(round(heap() / 10**6))
assert os.WEXITSTATUS(os.wait()[1]) == 3 and round((heap() - before) / 10**6) == 1
""")


def test_a_process_switches_tracing_for_itself_and_its_forks(watched):
    script = """
c.leakmatrix_trace(0)
c.malloc(700_000)
if not os.fork():
    os._exit(not c.malloc(700_000))
os.wait()
os.system("python3 -S -c 'import os; kept = bytes(900_000); os._exit(0)'")
"""
    sites = watched(script, TRACE).sites()
    assert [site.amount // 100_000 for site in sites if 700_000 <= site.amount < 10**6] == [9]


def test_a_window_of_tracing_starts_afresh(watched):
    counters = watched("""
for count in (50, 30, 20):
    c.leakmatrix_trace(1)
    blocks = [c.malloc(50_000) for _ in range(count)]
    c.leakmatrix_trace(0)
    for block in blocks: c.free(block)
""")
    assert sum(site.amount for site in counters.sites() if site.amount >= 50_000) == 20 * 50_000


def test_a_wait_does_not_move_the_cpu_clock(watched):
    (process,) = watched("time.sleep(0.5)").processes()
    wall, _, cpu = (end - start for start, end in zip(process.started, process.exited, strict=True))
    assert 0 < cpu < wall - 0.45e9
