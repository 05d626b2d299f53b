"""Each kind of driver object is counted or said to be unseen. tests/gpu has the real driver."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from leakmatrix.probe import build, kit
from leakmatrix.probe.cell.counters import RESOURCES, SharedCounters
from leakmatrix.stacks.cache import Cache
from tests.fake_gpus.library import FakeGpus
from tests.probe.building import assert_passes, fake_cupti

HERE = Path(__file__).parent


def calls_in(text):
    return " ".join(sorted(set(re.findall(r'"(cu[A-Z]\w+)"', text))))


def watch(folder, calls, *arguments):
    """Runs Python under the probe, with a CUPTI that knows these calls, and returns what it prints."""
    probe = str(kit.probe_folder(Cache()) / build.LIBRARY)
    env = os.environ | {
        "LD_PRELOAD": probe,
        "CUDA_INJECTION64_PATH": probe,
        "LEAKMATRIX_COUNTERS": SharedCounters(str(folder / "counters"), 0).path,
        "LEAKMATRIX_CUPTI": str(fake_cupti(folder / "libcupti.so")),
        "FAKE_CALLS": calls,
    }
    return json.loads(subprocess.check_output([sys.executable, "-SB", *arguments], env=env, cwd=HERE))


def test_each_sequence_of_calls_leaves_the_right_levels(tmp_path):
    script = HERE / "driver_calls.py"
    outcomes = watch(tmp_path, calls_in(script.read_text()), script, *RESOURCES)
    assert len(outcomes) > 100
    assert {name: each for name, each in outcomes.items() if each["found"] != each["expected"]} == {}


def test_frequent_calls_that_make_nothing_are_not_watched(tmp_path):
    calls = "cuLaunchKernel cuEventRecord cuStreamWaitEvent cuMemcpyAsync cuStreamIsCapturing cuEventCreate"
    script = f"import fake_driver as d, json; print(json.dumps(list(filter(d.is_watched, {calls.split()}))))"
    assert watch(tmp_path, calls, "-c", script) == ["cuEventCreate"]


@pytest.fixture
def run_on_fake_driver(write, tmp_path):
    def run(source, cases):
        write("case.py", source)
        write("fake_driver.py", (HERE / "fake_driver.py").read_text())
        cupti = fake_cupti(tmp_path / "cupti" / "libcupti.so")
        return FakeGpus(tmp_path, "A").run({"cases": cases}, LEAKMATRIX_CUPTI=str(cupti))

    return run


CASE = """
import os
from fake_driver import OUT, call, new, words

def linker():
    call("cuLinkCreate_v2", 0, 0, 0, OUT)

def unknown():
    call("cuFutureThingCreate", OUT)

def mapping():
    handle = call("cuMemCreate", OUT, 4096, words(1, 1), 0)
    call("cuMemMap", call("cuMemAddressReserve", OUT, 4096, 0, 0, 0), 4096, 0, handle, 0)

def tidy():
    call("cuLinkDestroy", call("cuLinkCreate_v2", 0, 0, 0, OUT))

unknown()

def step(state):
    globals()[os.environ["KIND"]]()
"""


AFTER_A_PEAK = """
from fake_driver import OUT, call

for module in [call("cuModuleLoadData", OUT, 0) for _ in range(2000)]:
    call("cuModuleUnload", module)

def step(state):
    call("cuModuleLoadData", OUT, 0)
"""


def test_a_leak_that_stays_below_the_peak_of_the_set_up_has_a_site(run_on_fake_driver):
    """TensorRT's builder loads many modules, and unloads them."""
    case = {"path": "case.py", "iterations": 256, "env": {"FAKE_CALLS": calls_in(AFTER_A_PEAK)}}
    (leak,) = run_on_fake_driver(AFTER_A_PEAK, [case])["case"]["leaks"]
    assert (leak["resource"], leak["call"]) == ("module", "cuModuleLoadData")


def test_a_result_names_the_call_of_a_leaked_or_uncounted_object(run_on_fake_driver):
    settings = {"FAKE_CALLS": calls_in(CASE), "LEAKMATRIX_HOLDERS": "off"}
    cases = [
        {"name": kind, "path": "case.py", "iterations": 256, "env": settings | {"KIND": kind}}
        for kind in ("linker", "unknown", "mapping", "tidy")
    ]
    ran = run_on_fake_driver(CASE, cases)
    linker, unknown, mapping, tidy = (ran[case["name"]] for case in cases)
    assert [(k["resource"], k["per_iteration"]) for k in linker["leaks"]] == [("driver_object", 1)]
    assert "The driver objects come from cuLinkCreate." in linker["reason"]
    assert [(k["resource"], k["symptom_of"]) for k in mapping["leaks"]] == [
        ("device", None),
        ("driver_object", "device"),
    ]
    assert_passes(unknown)
    assert unknown["unwatched"] == ["driver_object"] and "cuFutureThingCreate is not" in unknown["reason"]
    assert_passes(tidy)
    assert tidy["unwatched"] == [] and {"mempool", "import", "driver_object"} <= set(tidy["limits"])
