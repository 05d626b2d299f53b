"""Cases that misbehave. Each result says what happened, and the run goes on."""

import os

import pytest

from tests.faults.harness import ENGINES, containers_of, measure, processes_with

PRELUDE = """
import atexit, ctypes, os, signal, subprocess, sys, threading, time
def step(state): pass
"""
# Without the probe, which makes each process slow to start.
FORKS = "unset LD_PRELOAD; exec sh -c 'for i in $(seq 1500); do sleep 100 & done; wait'"
ORPHANS = "subprocess.run(['/bin/sh', '-c', 'for i in $(seq 1100); do (true &); done'], env={}, check=True)"
FLOOD = f"yes '{'.' * 500} max error: 0.001' | head -c 4000000000"
SHARING = """
def setup():
    block = b"x" * (100 << 20)
    for _ in range(4):
        if not os.fork():
            time.sleep(0.5)
            os._exit(0)
    for _ in range(4):
        os.wait()
"""
CAPPED = """
import resource
tasks = int(open("/proc/loadavg").read().split()[3].split("/")[1])
assert 0 < resource.getrlimit(resource.RLIMIT_NPROC)[0] < tasks + 16384
"""

# Each is a name, the code or the settings of a case, its status, and words of its reason.
FORKING = [("forks", {"command": FORKS}, "failed", "kept forking"), ("innocent", "", "clean", "")]
BREAKING_LIMITS = [
    ("hangs", {"command": "trap '' TERM INT; sleep 600", "timeout": 1}, "failed", "It hung"),
    ("crashes", "def step(_): ctypes.string_at(0)", "failed", "crashed with SIGSEGV"),
    (
        "greedy",
        "def setup():\n    kept = b'x' * (600 << 20)\n    time.sleep(60)",
        "failed",
        "too much memory",
    ),
    ("leaves", "subprocess.Popen(['sleep', '600'], start_new_session=True)", "clean", "left 1 child"),
    ("shares", SHARING, "clean", ""),
]
ENDING_BADLY = [
    ("raises", "def step(_): raise ValueError('no good')", "failed", "ValueError: no good"),
    ("quits", "def step(_): os._exit(0)", "failed", "before its loop had ended"),
    ("step_hangs", "def step(_): time.sleep(600)", "failed", "It hung"),
    ("teardown_hangs", "def teardown(_): time.sleep(600)", "failed", "hung during or after teardown"),
    ("teardown_crashes", "def teardown(_): os.abort()", "failed", "during or after teardown with SIGABRT"),
    ("exit_crashes", "atexit.register(ctypes.string_at, 0)", "failed", "after teardown with SIGSEGV"),
    (
        "exit_complains",
        "atexit.register(print, '[TRT] [E] context destroyed')",
        "failed",
        "context destroyed",
    ),
    ("buried", "print('.\\n' * 10**5 + 'ERROR: deep' + '\\n.' * 10**5)", "failed", "ERROR: deep"),
    ("harmless", "def teardown(_): print('0 errors\\nmax error: 0.001')", "clean", ""),
    ("capped", CAPPED, "clean", ""),
    ("floods", {"command": FLOOD}, "failed", "more output than"),
    ("binary", "os.write(1, bytes(range(256)))", "clean", ""),
    ("orphans", ORPHANS, "clean", ""),
]


def run_all(write, base, engine, table, mark):
    cases = []
    for name, case, _, _ in table:
        if isinstance(case, str):
            case = {"path": write(f"{name}.py", PRELUDE + case).name, "iterations": 256}
        hurry = {"timeout": 4} if name.endswith("_hangs") else {}
        cases.append({"name": name, "gpu": False, "env": {"MARK": mark}} | hurry | case)
    run = measure(write("matrix.yaml", base | {"cases": cases}), engine=engine)
    assert run.complete
    assert not processes_with(f"MARK={mark}")
    wrong = [
        (name, result.status, result.reason)
        for result, (name, _, status, words) in zip(run.results, table, strict=True)
        if result.status != status or words not in result.reason
    ]
    assert not wrong
    assert all(len(result.log) < 40_000 for result in run.results)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.slow
def test_cases_that_break_a_limit(write, base, engine, tmp_path):
    run_all(write, base | {"memory": "400 MiB"}, engine, BREAKING_LIMITS, str(tmp_path))
    run_all(write, base, engine, FORKING, str(tmp_path))
    assert engine == "local" or not containers_of(os.getpid())


def test_cases_that_end_badly(write, tmp_path):
    run_all(write, {}, "local", ENDING_BADLY, str(tmp_path))
