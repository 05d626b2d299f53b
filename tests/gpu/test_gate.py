"""An upgrade that needs more GPU memory, changes a result or runs one more kernel fails `compare`."""

import pytest

from tests.gpu.conftest import listed

pytestmark = pytest.mark.gpu

MIB = 1 << 20
MYLIB = {"mylib": {"path": "empty", "versions": ["1", "2"]}}


@pytest.fixture
def compared(cli, write):
    write("empty/README", "")
    return lambda: cli("compare", "--from", "mylib=1", "--to", "mylib=2", env={"COLUMNS": "400"})


def upgrade(on_gpu, **settings):
    axes = {"cuda": listed("LEAKMATRIX_TEST_TOOLKIT", "13.0"), **MYLIB}
    case = {"path": "upgrade.cu", "needs": ["cuda", "mylib"], **settings}
    return on_gpu({"axes": axes, "cases": [case]}).results


def test_a_buffer_that_lives_for_one_step_raises_the_peak(compared, on_gpu):
    old, new = (result["memory"]["peak_device"] for result in upgrade(on_gpu, measure=["memory", "output"]))
    assert new - old == pytest.approx(64 * MIB, rel=0.05)
    done = compared()
    assert done.returncode == 1 and "of GPU memory" in done.stdout
    assert "0.55 instead of 0.5 as scores[7]" in done.stdout


def test_a_timing_names_the_kernel_that_is_new(compared, on_gpu):
    old, new = (result["timing"] for result in upgrade(on_gpu, measure="timing", rounds=5))
    assert {(work["name"], work["per_step"]) for work in old["gpu_work"] if work["kind"] != "call"} == {
        ("score", 1),
        ("copy from the GPU", 1),
    }
    kernel = next(work for work in new["gpu_work"] if work["name"] == "transpose_slowly")
    assert kernel["seconds"] == pytest.approx(new["median_s"] - old["median_s"], rel=0.35)
    done = compared()
    assert done.returncode == 1 and "transpose_slowly is new" in done.stdout


@pytest.mark.parametrize("framework", ["torch", "cupy", "jax"])
def test_a_frameworks_tensor_and_the_peak_of_its_pool(framework, compared, with_installed):
    case = {"path": "upgrade.py", "measure": ["memory", "output"], "env": {"FRAMEWORK": framework}}
    old, new = with_installed(framework, {"axes": MYLIB, "cases": [case | {"iterations": 16}]})
    assert old.memory and new.memory, (old.reason, new.reason)
    assert new.memory.peak_pools[framework] - old.memory.peak_pools[framework] >= 63 * MIB
    assert f"{framework} float32[32]" in new.output.summary
    done = compared()
    assert done.returncode == 1 and "1.05 instead of 1 as output['scores'][7]" in done.stdout
