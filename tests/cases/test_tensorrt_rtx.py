"""TensorRT-RTX builds engines with no GPU, so the building half of the cases runs on the real library."""

import shutil

import pytest

from leakmatrix.model import bundled

pytestmark = pytest.mark.index

DYNAMIC_BUILDS = """
from building import build
from convolution import INPUT, define, shape
from onnx_model import build_model

def setup():
    assert build(*define(side=-1), ranges={INPUT: (shape(32), shape(64))}).nbytes
    plan, shapes = build_model("relu.onnx")
    assert plan.nbytes
    print("built for", shapes)

def step(state):
    pass
"""


def message(*fields: tuple[int, int | bytes]) -> bytes:
    """Encodes a protocol buffer of small numbers and short strings."""
    return b"".join(
        bytes([number << 3, value])
        if isinstance(value, int)
        else bytes([number << 3 | 2, len(value)]) + value
        for number, value in fields
    )


def relu_model() -> bytes:
    """Returns the ONNX model y = Relu(x), for floats of the shape [n, 3, w]."""
    shape = message((1, message((2, b"n"))), (1, message((1, 3))), (1, message((2, b"w"))))
    floats = message((1, message((1, 1), (2, shape))))
    node = message((1, b"x"), (2, b"y"), (4, b"Relu"))
    x, y = (message((1, name), (2, floats)) for name in (b"x", b"y"))
    return message((1, 7), (7, message((1, node), (2, b"relu"), (11, x), (12, y))), (8, message((2, 13))))


@pytest.mark.slow
def test_it_builds_engines_in_two_versions(run_cases):
    results = run_cases({"tensorrt-rtx": ["1.4", "1.7"]}, "tensorrt-rtx", ["tensorrt_rtx_build"])

    for version in ("1.4", "1.7"):
        result = results["tensorrt_rtx_build", version]
        assert result["status"] in ("clean", "bounded"), result["reason"]
        [library] = [loaded for loaded in result["loaded"] if loaded["library"].startswith("libtensorrt_rtx")]
        assert library["version"].startswith(f"{version}.")


def test_it_builds_dynamic_shapes_and_an_onnx_model(run_cases, tmp_path):
    folder = shutil.copytree(bundled.folder("cases") / "tensorrt", tmp_path / "tensorrt")
    (folder / "relu.onnx").write_bytes(relu_model())
    (folder / "dynamic.py").write_text(DYNAMIC_BUILDS)
    case = {"path": "tensorrt/dynamic.py", "packages": ["numpy"]}
    results = run_cases({"tensorrt-rtx": ["1.4", "1.7"]}, "tensorrt-rtx", [case])

    for version in ("1.4", "1.7"):
        assert "built for {'x': (1, 3, 224)}" in results["dynamic", version]["log"]
