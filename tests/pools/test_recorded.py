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


def test_the_holder_is_the_one_that_weighs_as_much_as_the_leak():
    assert verdict("train_script_keep").leaks[0].holder == "train_script.seen (list)"
    assert verdict("jax_training_keep").leaks[0].holder == "state.losses (list)"


def test_memory_outside_a_pool_does_not_take_the_pools_holder():
    holders = {
        leak.pool: leak.holder for leak in verdict("cupy_and_driver").leaks if leak.resource == "device"
    }
    assert holders == {"cupy": "cupy_and_driver.kept (list)", None: None}


def test_pytorchs_pool_in_a_native_program_is_listed_as_unwatched():
    samples = Samples.model_validate(RECORDED["torch_compiled"])
    run = samples.recordings[-1]
    run.series = run.series.model_copy(update={"pools": []})
    run.libraries = ["/opt/libtorch/lib/libc10_cuda.so"]
    found = judge(samples)
    assert "device" in found.unwatched and "inside PyTorch's pool would not have shown" in found.reason
