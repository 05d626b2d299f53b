"""Samples of real frameworks, judged again. benchmarks/frameworks recorded them on an H200."""

import gzip
import json
from pathlib import Path

import pytest

from benchmarks.frameworks.catalogue import LOOPS
from benchmarks.frameworks.scoring import grade
from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.samples import Samples

RECORDED = json.loads(gzip.decompress((Path(__file__).parent / "frameworks.json.gz").read_bytes()))


def verdict(name):
    return judge(Samples.model_validate(RECORDED[name]))


@pytest.mark.parametrize("name", RECORDED)
def test_a_loop_gets_its_answer(name):
    found = verdict(name)
    leaks = [leak.model_dump() for leak in found.leaks]
    assert grade(LOOPS[name], RECORDED[name]["truth"], found.status, leaks) == "right", found.reason


def test_a_warm_pool_runs_out_before_the_heap():
    assert "GPU memory runs out" in verdict("torch_warm_pool").reason


def test_concatenating_fragments_the_pool():
    found = verdict("cupy_concatenate")
    assert "idle blocks" in found.reason and "ever faster" in found.reason and "runs out" not in found.reason
