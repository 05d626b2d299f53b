"""The ledger's bookkeeping, fed by a double of CUPTI. tests/gpu feeds it from the real one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from leakmatrix.probe import kit
from leakmatrix.probe.cell.counters import SharedCounters
from leakmatrix.stacks.cache import Cache

START = """
import ctypes, os
ctypes.CDLL(None).InitializeInjection()
cuda = ctypes.CDLL(os.environ["LEAKMATRIX_CUPTI"])
"""


@pytest.fixture
def levels_after(tmp_path):
    cupti = tmp_path / "libcupti.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-pthread", Path(__file__).with_name("fake_cupti.c"), "-o", cupti],
        check=True,
    )

    def run(script):
        counters = SharedCounters(str(tmp_path / "counters"), 0)
        probe = kit.probe_folder(Cache()) / "libleakmatrix.so"
        env = os.environ | {
            "LD_PRELOAD": str(probe),
            "LEAKMATRIX_COUNTERS": counters.path,
            "LEAKMATRIX_CUPTI": str(cupti),
            "PYTHONMALLOC": "malloc",  # As in a cell. The map of Python's arenas varies with their addresses.
        }
        subprocess.run([sys.executable, "-S", "-c", START + script], env=env, check=True)
        return counters.processes()[0].levels()

    return run


def test_a_free_counts_only_if_it_succeeds(levels_after):
    script = "for i in range(9000): cuda.release(cuda.allocate(100), i % 3 == 0)"
    assert levels_after(script)["device"] == 3000 * 100


def test_a_context_takes_what_it_owns_with_it(levels_after):
    levels = levels_after(
        "for _ in range(5000): cuda.allocate(7); cuda.stream()\ncuda.next_context(); cuda.allocate(5)"
    )
    assert (levels["device"], levels["stream"], levels["context"]) == (5, 0, 1)


def test_what_cupti_keeps_is_not_the_cases_heap(levels_after):
    few, many = (levels_after(f"for _ in range({count}): cuda.next_context()")["heap"] for count in (1, 100))
    assert abs(many - few) < 50_000


def test_cuptis_block_for_a_thread_hides_no_leak_when_libc_frees_it(levels_after):
    script = "cuda.serve_in_threads({}, 32_000)"
    few, many = (levels_after(script.format(count))["heap"] for count in (10, 210))
    assert (many - few) / 200 == pytest.approx(32_000, rel=0.01)
