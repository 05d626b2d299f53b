"""A handle of one of NVIDIA's libraries that is never destroyed is a leak in the call that made it."""

import pytest

from tests.gpu.conftest import listed

pytestmark = pytest.mark.gpu

# Each library has the call that makes its handle or plan.
CREATORS = {
    "cublas": "cublasCreate",
    "cufft": "cufftPlan1d",
    "cusparse": "cusparseCreate",
    "cusolver": "cusolverDnCreate",
    "nvjpeg": "nvjpegCreate",
}


def with_control(library):
    case = {"path": "handles.cpp", "flags": [f"-D{library.upper()}"], "seconds": 4}
    return [{"name": library, **case}, {"name": library + "_tidy", "env": {"TIDY": "1"}, **case}]


def functions(result):
    return " ".join(frame.get("function") or "" for leak in result["leaks"] for frame in leak["stack"])


@pytest.mark.parametrize("library", CREATORS)
def test_a_handle_that_is_never_destroyed_is_a_leak(on_gpu, library):
    ran = on_gpu(
        {"axes": {"cuda": listed("LEAKMATRIX_TEST_TOOLKIT", "13.0")}, "cases": with_control(library)}
    )
    result, tidy = ran.one(library), ran.one(library + "_tidy")
    assert result["status"] == "leak", result["reason"]
    assert CREATORS[library] in functions(result)
    assert tidy["status"] in ("clean", "bounded"), tidy["reason"]


def test_a_cudnn_handle_costs_more_if_it_is_never_destroyed(on_gpu):
    """cuDNN 9.19 leaks a module even for a handle that is destroyed."""
    axes = {
        "cuda": listed("LEAKMATRIX_TEST_TOOLKIT", "13.0"),
        "cudnn": listed("LEAKMATRIX_TEST_CUDNN", "9.19"),
    }
    ran = on_gpu({"axes": axes, "cases": with_control("cudnn")}, "--only", "cudnn=9.19")
    kept, destroyed = (
        {leak["resource"] for leak in ran.one(name)["leaks"]} for name in ("cudnn", "cudnn_tidy")
    )
    assert "module" in destroyed
    assert kept > destroyed
    assert "cudnnCreate" in functions(ran.one("cudnn"))
