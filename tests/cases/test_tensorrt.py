"""The TensorRT cases go through the whole runner on a test double."""

import json
from itertools import product

import pytest

PASSING = ("clean", "bounded")
pytestmark = pytest.mark.index  # for NumPy


@pytest.mark.parametrize(
    ("case", "control"),
    [("tensorrt_execute", "tensorrt_idle"), ("tensorrt_execute_cpp", "tensorrt_idle_cpp")],
)
@pytest.mark.slow
def test_a_leak_in_inference_is_told_from_its_control_and_from_a_sound_release(
    run_on_doubles, doubles, case, control
):
    folders = {"7.2": doubles.tensorrt("7.2", leak=10_000), "11.4": doubles.tensorrt("11.4")}
    results = run_on_doubles("tensorrt", folders, [case, control])

    leaking = results.pop((case, "7.2"))
    assert leaking["status"] == "leak"
    assert leaking["leaks"][0]["per_iteration"] == pytest.approx(10_000, rel=0.05)
    assert "libnvinfer" in leaking["leaks"][0]["site"]
    assert [result["status"] in PASSING for result in results.values()] == [True] * 3


@pytest.mark.slow
def test_the_other_cases_pass_before_and_after_tensors_got_names(run_on_doubles, doubles):
    cases = ["tensorrt_shapes", "tensorrt_context", "tensorrt_engine", "tensorrt_build", "tensorrt_runtime"]
    results = run_on_doubles("tensorrt", {v: doubles.tensorrt(v) for v in ("8.6", "11.4")}, cases)

    assert set(results) >= set(product(cases, ("8.6", "11.4")))
    assert [result["reason"] for result in results.values() if result["status"] not in PASSING] == []


@pytest.mark.parametrize(
    ("version", "names"),
    [("7.2", ["shapes", "build"]), ("8.5", ["shapes", "context", "engine", "runtime", "build"])],
)
@pytest.mark.slow
def test_the_cpp_cases_pass_with_old_and_new_calls(run_on_doubles, doubles, version, names):
    cases = [f"tensorrt_{name}_cpp" for name in names]
    results = run_on_doubles(
        "tensorrt", {version: doubles.tensorrt(version)}, [*cases, "tensorrt_execute_cpp"]
    )

    assert set(results) >= set(product(cases, [version]))
    assert [result["reason"] for result in results.values() if result["status"] not in PASSING] == []


def test_an_onnx_model_is_built_and_looped_and_a_bad_one_says_why(run_on_doubles, doubles, tmp_path):
    (tmp_path / "model.onnx").write_text(json.dumps({"image": [-1, 3, -1], "scale": [2]}))
    (tmp_path / "broken.onnx").write_text("something else")
    cases = [
        {"onnx": "model.onnx"},
        {"onnx": "broken.onnx"},
        {"onnx": "model.onnx", "name": "misnamed", "env": {"LEAKMATRIX_ONNX_SHAPES": "input:1x3x8"}},
    ]
    results = run_on_doubles("tensorrt", {"7.2": doubles.tensorrt("7.2", leak=10_000)}, cases)

    assert results["model", "7.2"]["leaks"][0]["per_iteration"] == pytest.approx(10_000, rel=0.05)
    assert results["broken", "7.2"]["status"] == results["misnamed", "7.2"]["status"] == "failed"
    assert "not a model" in results["broken", "7.2"]["reason"]
    assert "dynamic inputs" in results["misnamed", "7.2"]["reason"]
