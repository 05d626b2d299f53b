"""Memory that no ledger counts is weighed, without a false alarm and without counting a byte twice."""

from tests.probe.building import PROGRAMS, assert_leaks, assert_passes, compile_to

CASES = {
    "memfd": "fd = os.memfd_create('x')\ndef step(_): os.write(fd, b'x' * 16384)",
    "mapped_memfd": """
kept = []
def step(_):
    fd = os.memfd_create('x')
    os.write(fd, b'x' * 65536)
    kept.append(mmap.mmap(fd, 65536))
    kept[-1][:] = b'y' * 65536
    os.close(fd)
""",
    "heap": "kept = []\ndef step(_): kept.append(os.urandom(16384))",
    "shrinking": "queue = [bytearray(b'x' * 16384) for _ in range(600)]\ndef step(_): queue.pop(0)",
    "fragmenting": """
import itertools
sizes, kept = itertools.count(20_000, 64), [None] * 512
def step(_):
    size = next(sizes)
    block = bytearray(size)
    kept[size // 64 % 512] = bytearray(600)
""",
}


def test_steps(run, write):
    for name, source in CASES.items():
        write(f"{name}.py", f"import mmap, os\n{source}\n")
    ran = run({"cases": [{"path": f"{name}.py", "gpu": False, "iterations": 512} for name in CASES]})
    assert_leaks(ran.one("memfd"), "resident", 16384)
    assert_leaks(ran.one("heap"), "heap", 16425)
    assert {"mapped", "fd"} <= {leak["resource"] for leak in ran.one("mapped_memfd")["leaks"]}
    assert "resident" not in [leak["resource"] for leak in ran.one("mapped_memfd")["leaks"]]
    assert_passes(ran.one("shrinking"))
    assert "resident" not in [leak["resource"] for leak in ran.one("fragmenting")["leaks"]]


def test_an_arena_leaks_and_a_ring_buffer_does_not(run, write):
    write("arena.cpp", (PROGRAMS / "arena.cpp").read_text())
    case = {"path": "arena.cpp", "gpu": False}
    ring = case | {"env": {"RING": "1"}}
    ran = run({"cases": [case, ring | {"name": "ring"}, ring | {"name": "short", "iterations": 4096}]})
    assert_leaks(ran.one("arena"), "resident", 4096)
    assert_passes(ran.one("ring"))
    assert ran.one("short")["status"] == "inconclusive" and "allocated earlier" in ran.one("short")["reason"]


def test_sweeps(run, write, tmp_path):
    compile_to(tmp_path / "arena", "arena.cpp", "-DPROGRAM")
    write("memfd.py", f"import os, sys\n{CASES['memfd']}\nfor _ in range(int(sys.argv[1])): step(None)\n")
    cases = [
        {"name": "ring", "command": "RING=1 ./arena {iterations}"},
        {"name": "memfd", "command": "python3 -S memfd.py {iterations}", "iterations": 2048},
    ]
    ring, memfd = run({"cases": [case | {"gpu": False} for case in cases]}).results
    assert_passes(ring)
    assert_leaks(memfd, "resident", 16384)


HALF_HIDDEN = """
#include "leakmatrix.h"
void *__libc_malloc(size_t);
void step(void *state) { *(volatile char *)malloc(9000) = *(volatile char *)__libc_malloc(23000) = 1; }
"""


def test_where_count_and_weight_disagree_the_larger_counts(run, write):
    write("case.c", HALF_HIDDEN)
    result = run({"cases": [{"path": "case.c", "gpu": False, "iterations": 1024}]}).one()
    assert_leaks(result, "heap", 32_000)
    assert "The ledger counted only 8.79 KiB of heap" in result["reason"]
