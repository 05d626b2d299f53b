"""What disturbs a timing round on a card that also drives a display."""

import pytest

from tests.fake_gpus.library import FakeGpus

# It takes one round for each scenario, which gives the readings before the round, during it and after it.
ROUNDS = """
import ast, json, os, sys, time
from pathlib import Path
from leakmatrix.engines import gpu_activity, gpus

folder, gpu_activity._SAMPLE_PERIOD_S, gpus.POLL_S = Path(os.environ["FAKE_GPUS"]), 0.02, 0.005

def describe(readings):
    for kind, value in readings.items():
        (folder / "new").write_text(str(value))
        (folder / "new").replace(folder / f"0.{kind}")

def take_round(before, during={}, after={}):
    for file in set(folder.glob("0.*")) - {folder / "0.model"}:
        file.unlink()
    describe(before)
    polls.clear()
    with gpus.disturbances(gpu) as found:
        describe(during)
        enough = len(polls) + 3
        while len(polls) < enough:
            time.sleep(0.005)
        describe(after)
    return sorted(found)

def blink():
    watch = gpu_activity.ThrottleWatch(gpus._handles[gpu.uuid])
    for reasons in (8, 0, 8, 0):
        describe({"reasons": reasons, "pstate": 2, "percent": 99})
        poll(watch)
    return sorted(watch.causes)

(gpu,), _ = gpus.discover()
polls, poll = [], gpu_activity.ThrottleWatch.poll
gpu_activity.ThrottleWatch.poll = lambda watch: polls.append(poll(watch))
found = {name: take_round(*phases) for name, phases in ast.literal_eval(sys.argv[1]).items()}
print(json.dumps(found | {"blink": blink()}))
"""
IDLE, POWER_CAP, SLOWDOWN, HEAT = 0x1, 0x4, 0x8, 0x20
RESTING = {"reasons": POWER_CAP, "mhz": 300, "pstate": 8, "percent": 0}
WORKING = {"reasons": 0, "mhz": 1900, "pstate": 2, "percent": 99}
DISPLAY = {"graphics": "10 11", "compute": "11"}  # Xorg, and gnome-remote-desktop-daemon in both lists.
QUIET, OTHER = [], ["another process was on the GPU"]
CAPPED, HOT = ["the GPU was throttled by its power cap"], ["the GPU was throttled by heat"]

SCENARIOS = {
    "an idle power cap": (QUIET, RESTING),
    "an idle power cap before the work": (QUIET, RESTING, WORKING),
    "a compositor at the lowest clock": (QUIET, RESTING | {"percent": 35}),
    "a laptop that has just woken": (QUIET, RESTING | {"reasons": POWER_CAP | HEAT, "pstate": 0}),
    "only the idle flag": (QUIET, {"reasons": IDLE | POWER_CAP, "mhz": 300}),
    "only the performance state": (QUIET, {"reasons": POWER_CAP, "mhz": 300, "pstate": 8}),
    "a power cap at nearly full speed": (QUIET, WORKING | {"reasons": POWER_CAP}),
    "a power cap under load": (CAPPED, RESTING, WORKING | {"reasons": POWER_CAP, "mhz": 900}),
    "load that is held at the lowest clock": (CAPPED, RESTING, {"percent": 100}),
    "heat under load": (HOT, WORKING | {"reasons": HEAT}),
    "a lasting slowdown": (["the GPU was throttled by a hardware slowdown"], WORKING | {"reasons": SLOWDOWN}),
    "the display": (QUIET, RESTING | DISPLAY | {"shares": "10 20 99 95"}, WORKING),
    "the display, without samples": (QUIET, RESTING | DISPLAY | {"shares": ""}, WORKING),
    "the display, without any utilization": (QUIET, DISPLAY),
    "the display, with only the total": (QUIET, RESTING | DISPLAY, WORKING, {"percent": 2}),
    "a window that opens": (QUIET, RESTING | DISPLAY | {"shares": ""}, {"graphics": "10 11 12"}),
    "garbage among the samples": (QUIET, RESTING | DISPLAY | {"shares": "10 4000000"}),
    "an idle notebook": (QUIET, RESTING | {"compute": 20, "shares": "99 95"}, WORKING, {"percent": 0}),
    "a game": (OTHER, WORKING | DISPLAY | {"graphics": "10 11 12", "shares": "12 90 12 3"}),
    "training": (OTHER, RESTING | DISPLAY | {"compute": "11 20", "shares": "20 30"}),
    "training, with only the total": (OTHER, WORKING | {"compute": 20}),
    "training under another pid": (OTHER, WORKING | {"compute": 20, "shares": "7020 90"}),
    "a job that starts": (OTHER, RESTING | {"shares": ""}, {"compute": 20}),
    "a job that ends": (OTHER, RESTING | {"compute": 20, "shares": ""}, {"compute": ""}),
    "an NVML that supports nothing": (QUIET, {"tegra": ""}),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    phases = {name: scenario[1:] for name, scenario in SCENARIOS.items()}
    return FakeGpus(tmp_path_factory.mktemp("gpus"), "GeForce RTX 2080").python(ROUNDS, phases)


@pytest.mark.parametrize("name", SCENARIOS)
def test_only_what_slows_the_work_disturbs_a_round(found, name):
    assert found[name] == SCENARIOS[name][0]


def test_a_change_of_the_clock_is_no_hardware_slowdown(found):
    assert found["blink"] == []
