"""Real libraries and the bundled cases get the verdicts that are known to be right."""

import json

import pytest

from tests.gpu.conftest import OFFLINE, listed

pytestmark = pytest.mark.gpu

MIB = 1 << 20


def rate(result, resource):
    return next(leak["per_iteration"] for leak in result["leaks"] if leak["resource"] == resource)


def test_cuda_core_virtual_memory(on_gpu):
    axes = {"cuda-core": {"pip": "cuda-core", "versions": ["1.2.2", "1.3.1"]}}
    ran = on_gpu({"axes": axes, "packages": ["cuda-bindings==13.5.1"], "cases": ["virtual_memory.py"]})
    old, new = ran.results
    assert rate(old, "device") == pytest.approx(8 * MIB, rel=0.02)
    assert old["leaks"][0]["call"] == "cuMemCreate"
    assert old["leaks"][0]["python_line"].endswith("resource.allocate(8 << 20).close()")
    assert new["status"] in ("clean", "bounded"), new["reason"]


def test_cudnn_loads_a_module_for_each_handle(on_gpu):
    axes = {"cuda": "13.0", "cudnn": listed("LEAKMATRIX_TEST_CUDNN", ["9.14", "9.19"])}
    ran = on_gpu({"axes": axes, "cases": [{"name": "cudnn_handle", "seconds": 8}]})
    for version, heap in (("9.14", 39_220), ("9.19", 78_410)):
        result = ran.one(cudnn=version)
        cause, *symptoms = result["leaks"]
        assert (cause["resource"], cause["call"]) == ("module", "cuModuleLoadData")
        assert cause["site"].startswith("libcudnn") and ": cudnnCreate" in cause["site"]
        assert {leak["symptom_of"] for leak in symptoms} == {"module"}
        assert rate(result, "heap") == pytest.approx(heap, rel=0.1)
        assert any((lib["version"] or "").startswith(version) for lib in result["loaded"])


def test_bisect_finds_the_fix_in_nvcomp(cli, write, on_gpu, base_image):
    versions = ["4.0.0.0", "4.0.1.0", "4.1.0.6", "4.1.1.1"]
    axes = {"nvcomp": {"pip": "nvidia-nvcomp-cu12", "versions": versions}}
    write("matrix.yaml", {"base": base_image, "axes": axes, "packages": "numpy", "cases": "nvcomp_decode.py"})
    done = cli("bisect", "nvcomp", "--case", "nvcomp_decode", "--engine", "docker", "--json", *OFFLINE)
    (boundary,) = json.loads(done.stdout)["boundaries"]
    assert (boundary["last"], boundary["first"], boundary["from"]) == ("4.0.1.0", "4.1.0.6", "leak")


def test_life_cycles_pass(on_gpu):
    ran = on_gpu(
        {"axes": {"cuda": "12.4"}, "cases": ["cuda_stream", "cuda_event", "cuda_memory", "cuda_graph"]}
    )
    assert {result["status"] for result in ran.results} <= {"clean", "bounded"}, [
        r["reason"] for r in ran.results
    ]
    assert ran.code == 0


def test_an_uncleared_list_is_a_request_that_is_too_large(on_gpu):
    ran = on_gpu({"axes": {"cuda": "12.9"}, "cases": ["cuda_malloc3d_uncleared"]})
    mistake, right = ran.one("cuda_malloc3d_uncleared"), ran.one("cuda_malloc3d")
    allocation = mistake["out_of_memory"]
    assert (mistake["status"], allocation["cause"], mistake["leaks"]) == ("failed", "too large", [])
    assert allocation["asked"] > allocation["free"] > 0
    assert allocation["requests"][-1] == allocation["asked"] > allocation["requests"][-2]
    assert right["status"] == "clean", right["reason"]


def test_the_lean_runtime_is_clean(on_gpu):
    ran = on_gpu(
        {"axes": {"cuda": "13.0", "tensorrt-lean": ["11.3", "11.4"]}, "cases": ["tensorrt_lean_runtime"]}
    )
    for result in ran.results:
        assert result["status"] in ("clean", "bounded"), result["reason"]
        assert any(
            (lib["version"] or "").startswith(result["cell"]["tensorrt-lean"]) for lib in result["loaded"]
        )
