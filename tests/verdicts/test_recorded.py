"""Samples recorded on real GPUs (driver 580.178), judged again.

scenarios.json.gz (H200) and no_ledger.json.gz (H100) are from benchmarks/accuracy.py, and
containers.json.gz (H200) is from tests/gpu.
"""

import gzip
import json
from pathlib import Path

import pytest

from benchmarks.ours import SCENARIOS, grade, rate_error
from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.samples import Samples


def load(name):
    return json.loads(gzip.decompress((Path(__file__).parent / "recorded" / name).read_bytes()))


RECORDED, CONTAINERS = load("scenarios.json.gz"), load("containers.json.gz")
NO_LEDGER = load("no_ledger.json.gz")


def verdict(name, recorded=CONTAINERS):
    return judge(Samples.model_validate(recorded[name]))


def rates(found):
    return {leak.resource: leak.per_iteration for leak in found.leaks}


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_gets_its_answer(name):
    scenario, found = SCENARIOS[name], verdict(name, RECORDED)
    assert grade(name, found.status) == "right", found.reason
    if scenario.resource:
        assert found.leaks[0].resource == scenario.resource
    if scenario.rate:
        assert found.leaks[0].per_iteration == pytest.approx(scenario.rate, rel=0.02)


@pytest.mark.parametrize("name", [name for name, scenario in SCENARIOS.items() if scenario.gpu])
def test_a_scenario_gets_its_answer_without_cupti(name):
    found = verdict(name, NO_LEDGER)
    assert grade(name, found.status) == "right", found.reason
    assert "event" in found.unwatched
    if error := rate_error(name, [leak.model_dump() for leak in found.leaks]):
        assert error[0] < 0.1


@pytest.mark.parametrize(
    ("version", "modules", "heap", "device"), [("9.14", 1, 39_220, 2500), ("9.19", 2, 78_410, 5200)]
)
def test_cudnn_is_one_story(version, modules, heap, device):
    found = verdict(f"cudnn_handle {version}")
    assert rates(found) == pytest.approx({"module": modules, "heap": heap, "device": device}, rel=0.05)
    assert [leak.symptom_of for leak in found.leaks] == [None, "module", "module"]
    assert "libcudnn_graph loads" in found.reason and "in cudnnCreate" in found.reason


def test_cuda_core():
    assert rates(verdict("virtual_memory 1.2.2"))["device"] == 8 << 20
    assert verdict("virtual_memory 1.3.1").status == "clean"


def test_a_streams_staircase_is_its_symptom():
    assert rates(verdict("stream 11.8")) == pytest.approx(
        {"stream": 1, "heap": 16_400, "device": 572_522}, rel=0.02
    )
    assert verdict("stream_tidy 11.8").status == "clean"


def test_programs():
    names = ("as_posted", "counted", "as_posted_tidy", "counted_tidy")
    assert [verdict(f"{name} 12.9").status for name in names] == ["leak", "leak", "clean", "clean"]


def test_a_slow_start_of_cuda_is_no_growth():
    found = verdict("as_posted_tidy on a busy GPU")
    assert found.status == "clean", found.reason


def test_a_request_that_is_too_large():
    found = verdict("cuda_malloc3d_uncleared 12.9")
    assert (found.status, found.out_of_memory.cause) == ("failed", "too large")


def test_without_the_ledger_a_gauge_still_finds_a_stream():
    samples = Samples.model_validate(CONTAINERS["stream 11.8"])
    gauges_only = samples.model_copy(
        update={"recordings": [samples.recordings[0].model_copy(update={"ledger": False})]}
    )
    found = judge(gauges_only)
    assert rates(found)["device"] == pytest.approx(572_522, rel=0.1)
    assert "stream" in found.unwatched
