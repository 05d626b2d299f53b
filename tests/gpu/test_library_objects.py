"""A real library's object that is never destroyed is one finding, and is told from the library's own leak."""

from pathlib import Path

import pytest

from tests.gpu.conftest import CASES, listed
from tests.gpu.test_handles import with_control
from tests.gpu.test_tensorrt import SECONDS, on_tensorrt

__all__ = ["on_tensorrt"]

pytestmark = pytest.mark.gpu


def line_of(file, call):
    lines = Path(CASES, file).read_text().splitlines()
    return f"{file}:{next(number for number, line in enumerate(lines, 1) if call in line)}"


def finding(result):
    causes = [leak for leak in result["leaks"] if not leak["symptom_of"]]
    assert len(causes) == 1, result["reason"]
    return causes[0]["object"], causes[0]["source_line"], causes[0]["destroyed"]


@pytest.mark.parametrize(
    ("library", "call", "name"),
    [
        ("cublas", "cublasCreate", "cublasHandle_t"),
        ("cufft", "cufftPlan1d", "cufftHandle"),
        ("cusparse", "cusparseCreate", "cusparseHandle_t"),
        ("cusolver", "cusolverDnCreate", "cusolverDnHandle_t"),
        ("nvjpeg", "nvjpegCreateSimple", "nvjpegHandle_t"),
    ],
)
def test_a_handle_is_never_destroyed(on_gpu, library, call, name):
    axes = {"cuda": listed("LEAKMATRIX_TEST_TOOLKIT", "13.0")}
    result = on_gpu({"axes": axes, "cases": with_control(library)[:1]}).one()
    assert finding(result) == (name, line_of("handles.cpp", call), False), result["reason"]


def test_cudnn_keeps_a_module_of_a_handle_that_is_destroyed(on_gpu):
    axes = {
        "cuda": listed("LEAKMATRIX_TEST_TOOLKIT", "13.0"),
        "cudnn": listed("LEAKMATRIX_TEST_CUDNN", "9.19"),
    }
    ran = on_gpu({"axes": axes, "cases": [*with_control("cudnn"), "cudnn_handle"]}, "--only", "cudnn=9.19")
    line = line_of("handles.cpp", "cudnnCreate")
    assert finding(ran.one("cudnn")) == ("cudnnHandle_t", line, False)
    assert finding(ran.one("cudnn_tidy")) == ("cudnnHandle_t", line, True)
    assert finding(ran.one("cudnn_handle")) == ("cudnnHandle_t", None, True)
    assert "9.19" in ran.one("cudnn_tidy")["leaks"][0]["package"]


@pytest.mark.parametrize(
    ("kind", "call", "name"),
    [
        ("context", "createExecutionContext", "IExecutionContext"),
        ("engine", "deserializeCudaEngine", "ICudaEngine"),
        ("runtime", "createInferRuntime", "IRuntime"),
    ],
)
def test_a_tensorrt_object_is_never_destroyed(on_tensorrt, kind, call, name):
    case = {"name": kind, "path": "tensorrt_objects.cpp", "env": {"KIND": kind}, "seconds": SECONDS}
    result, line = on_tensorrt([case]).one(), line_of("tensorrt_objects.cpp", call)
    assert finding(result) == (name, line, False), result["reason"]
    assert result["reason"].startswith(f"An {name} made at {line} is never destroyed; each costs")
