"""A handle of one of NVIDIA's libraries that is never destroyed is told from the library's own leak."""

import pytest

from tests.gpu.conftest import finding, line_of, listed

pytestmark = pytest.mark.gpu


def with_control(library):
    case = {"path": "handles.cpp", "flags": [f"-D{library.upper()}"], "seconds": 4}
    return [{"name": library, **case}, {"name": library + "_tidy", "env": {"TIDY": "1"}, **case}]


@pytest.mark.parametrize(
    ("library", "call", "name"),
    [
        ("nvjpeg", "nvjpegCreateSimple", "nvjpegHandle_t"),
        ("cublas", "cublasCreate", "cublasHandle_t"),
        ("cufft", "cufftPlan1d", "cufftHandle"),
        ("cusparse", "cusparseCreate", "cusparseHandle_t"),
        ("cusolver", "cusolverDnCreate", "cusolverDnHandle_t"),
    ],
)
def test_a_handle_that_is_never_destroyed_is_a_leak(on_gpu, library, call, name):
    axes = {"cuda": listed("LEAKMATRIX_TEST_TOOLKIT", "13.0")}
    ran = on_gpu({"axes": axes, "cases": with_control(library)})
    result, tidy = ran.one(library), ran.one(library + "_tidy")
    assert finding(result) == (name, line_of("handles.cpp", call), False), result["reason"]
    assert tidy["status"] in ("clean", "bounded"), tidy["reason"]


def test_cudnn_keeps_a_module_of_a_handle_that_is_destroyed(on_gpu):
    axes = {
        "cuda": listed("LEAKMATRIX_TEST_TOOLKIT", "13.0"),
        "cudnn": listed("LEAKMATRIX_TEST_CUDNN", "9.19"),
    }
    cases = [*with_control("cudnn"), {"name": "cudnn_handle", "seconds": 4}]
    ran = on_gpu({"axes": axes, "cases": cases}, "--only", "cudnn=9.19")
    kept, destroyed, line = ran.one("cudnn"), ran.one("cudnn_tidy"), line_of("handles.cpp", "cudnnCreate")
    assert finding(kept) == ("cudnnHandle_t", line, False)
    assert finding(destroyed) == ("cudnnHandle_t", line, True)
    assert finding(ran.one("cudnn_handle")) == ("cudnnHandle_t", None, True)
    assert "9.19" in destroyed["leaks"][0]["package"]
    more, fewer = ({leak["resource"] for leak in result["leaks"]} for result in (kept, destroyed))
    assert "module" in fewer and more > fewer
