"""The C++ TensorRT cases run on the real library, beside objects that are never destroyed."""

import shutil

import pytest

from leakmatrix.model import bundled
from tests.gpu.conftest import finding, line_of, listed

pytestmark = pytest.mark.gpu

FOLDERS = listed("LEAKMATRIX_TEST_TENSORRT", {"versions": {}})["versions"]
LIFE_CYCLES = [
    f"tensorrt_{name}_cpp" for name in ("idle", "execute", "shapes", "context", "engine", "runtime")
]
PASSING = ("clean", "bounded")
# This is enough for each verdict here, and keeps the file to a few minutes.
SECONDS = 8


def axes(version):
    """A TensorRT from a folder gets CUDA's runtime and headers alone, with no cuBLAS and no cuDNN."""
    cuda = "11.8" if version.startswith("8.5") else "12.4"  # TensorRT 8.5 has no build for CUDA 12.
    if version not in FOLDERS:
        return {"cuda": cuda, "tensorrt": version}
    return {
        "cuda": {"versions": {cuda: {"pip": "cuda-toolkit[cudart,nvcc]"}}},
        "tensorrt": {"versions": {version: FOLDERS[version]}},
    }


@pytest.fixture(params=FOLDERS or ["8.5.3"])
def on_tensorrt(request, on_gpu, tmp_path):
    """Runs cases on one TensorRT, and checks that each one loaded that version."""
    for header in (bundled.folder("cases") / "tensorrt").glob("*.h"):
        shutil.copy(header, tmp_path)

    def run_cases(cases, *args):
        ran = on_gpu({"axes": axes(request.param), "cases": cases}, *args)
        for result in ran.results:
            loaded = [lib["version"] for lib in result["loaded"] if lib["library"].startswith("libnvinfer.")]
            assert loaded == [request.param], result["reason"]
        return ran

    return run_cases


@pytest.mark.parametrize("case", ["tensorrt_build_cpp", "tensorrt_define_cpp", *LIFE_CYCLES])
def test_a_bundled_case_passes(on_tensorrt, case):
    result = on_tensorrt([{"name": case, "measure": "leak", "seconds": SECONDS}], "--case", case).one()
    assert result["status"] in PASSING, result["reason"]
    assert {"heap", "device", "stream", "event"} <= set(result["limits"])


@pytest.mark.parametrize(
    ("kind", "resource", "call", "name"),
    [
        ("context", "stream", "createExecutionContext", "IExecutionContext"),
        ("engine", "device", "deserializeCudaEngine", "ICudaEngine"),
        ("runtime", "heap", "createInferRuntime", "IRuntime"),
    ],
)
def test_an_object_that_is_never_destroyed_is_a_leak(on_tensorrt, kind, resource, call, name):
    case = {"name": kind, "path": "tensorrt_objects.cpp", "env": {"KIND": kind}, "seconds": SECONDS}
    result = on_tensorrt([case]).one()
    assert result["status"] == "leak", result["reason"]
    leak = next(leak for leak in result["leaks"] if leak["resource"] == resource)
    assert any("libnvinfer" in frame["library"] for frame in leak["stack"])
    line = line_of("tensorrt_objects.cpp", call)
    assert finding(result) == (name, line, False), result["reason"]
    assert result["reason"].startswith(f"An {name} made at {line} is never destroyed; each costs")


def test_the_timing_shows_the_cost_of_replacing_an_object(on_tensorrt):
    ran = on_tensorrt([{"name": case, "measure": "timing", "rounds": 3} for case in LIFE_CYCLES])
    assert [result["reason"] for result in ran.results if not result["timing"]] == []
    idle, execute, _, context, engine, _ = (ran.one(case)["timing"]["median_s"] for case in LIFE_CYCLES)
    assert idle < execute < min(context, engine)
