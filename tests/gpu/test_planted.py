"""Each planted leak is found, and the same loop without the leak passes."""

import pytest

from tests.gpu.conftest import listed

pytestmark = pytest.mark.gpu

CUDAS = ["11.8", "12.4", "12.9", "13.0"]
# kind: resource, rate, the function that makes it, the driver call
PLANTED = {
    "large_device": ("device", 512 << 10, "device", "cuMemAlloc"),
    "small_device": ("device", 256, "device", "cuMemAlloc"),
    "pinned": ("pinned", 4096, "pinned", "cuMemHostAlloc"),
    "pooled": ("device", 4096, "pooled", "cuMemAllocAsync"),
    "stream": ("stream", 1, "stream", "cuStreamCreate"),
    "event": ("event", 1, "event", "cuEventCreate"),
    "graph": ("graph", 1, "graph", "cuGraphInstantiate"),
}
OTHER_FORMS = {
    "array": ("device", 64 * 64 * 4, "array", "cuArray"),
    "mapping": ("device", 2 << 20, "mapping", "cuMemCreate"),
}


def with_controls(kinds):
    return [
        {"name": kind + suffix, "path": "planted.cpp", "env": {"KIND": kind, **env}}
        for kind in kinds
        for suffix, env in (("", {}), ("_tidy", {"TIDY": "1"}))
    ]


def check_pairs(ran, planted, cuda):
    for kind, (resource, rate, function, call) in planted.items():
        result, tidy = ran.one(kind, cuda=cuda), ran.one(kind + "_tidy", cuda=cuda)
        assert (result["status"], tidy["status"] in ("clean", "bounded")) == ("leak", True), (
            result["reason"],
            tidy["reason"],
        )
        (cause,) = [leak for leak in result["leaks"] if not leak["symptom_of"]]
        assert (cause["resource"], cause["site"]) == (resource, f"planted: {function}")
        assert cause["per_iteration"] == pytest.approx(rate, rel=0.02)
        assert cause["call"].startswith(call)
        assert tidy["unwatched"] == []
        assert [lib["version"] for lib in result["loaded"] if lib["library"].startswith("libcudart")] == [
            cuda
        ]


@pytest.mark.parametrize("cuda", CUDAS)
def test_each_planted_leak_is_found(on_gpu, cuda):
    ran = on_gpu({"axes": {"cuda": cuda}, "cases": with_controls(PLANTED)})
    check_pairs(ran, PLANTED, cuda)
    assert ran.code == 1


def test_arrays_and_mappings_are_counted(on_gpu):
    check_pairs(on_gpu({"axes": {"cuda": "13.0"}, "cases": with_controls(OTHER_FORMS)}), OTHER_FORMS, "13.0")


def test_destroying_a_context_releases_what_it_owned(on_gpu):
    case = {"path": "planted.cpp", "env": {"KIND": "context"}, "iterations": 20}
    result = on_gpu({"axes": {"cuda": "13.0"}, "cases": [case]}).one()
    # The driver keeps a few hundred bytes for each of the first contexts. CUPTI keeps megabytes.
    assert all(leak["resource"] == "heap" and leak["per_iteration"] < 2000 for leak in result["leaks"])
    assert {"device", "stream", "context"} <= set(result["limits"])


def test_a_program_that_leaks_streams_is_taken_as_it_is(on_gpu):
    cases = [
        {"name": name + suffix, "path": "stream_loop.cpp", "env": env, **more}
        for name, more in (("as_posted", {}), ("counted", {"args": "{iterations}"}))
        for suffix, env in (("", {}), ("_tidy", {"TIDY": "1"}))
    ]
    ran = on_gpu({"axes": {"cuda": "12.9"}, "cases": cases})
    posted, counted = ran.one("as_posted")["leaks"][0], ran.one("counted")["leaks"][0]
    for leak in (posted, counted):
        assert (leak["resource"], leak["site"]) == ("stream", "stream_loop: process_frame")
    assert (posted["per_iteration"], posted["growth"]) == (None, 1000)
    assert counted["per_iteration"] == pytest.approx(1, rel=0.02)
    for name in ("as_posted_tidy", "counted_tidy"):
        assert ran.one(name)["status"] in ("clean", "bounded"), ran.one(name)["reason"]


def test_a_cu_file_is_built_with_the_cells_nvcc(on_gpu):
    result = on_gpu(
        {"axes": {"cuda": listed("LEAKMATRIX_TEST_TOOLKIT", "13.0")}, "cases": ["kernel.cu"]}
    ).one()
    assert result["status"] == "leak", result["reason"]
    assert (result["leaks"][0]["per_iteration"], result["leaks"][0]["site"]) == (1024, "kernel: step")
