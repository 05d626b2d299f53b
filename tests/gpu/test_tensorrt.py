"""The C++ TensorRT cases run on the real library, beside objects that are never destroyed."""

import shutil

import pytest

from leakmatrix.model import bundled
from tests.gpu.conftest import listed

pytestmark = pytest.mark.gpu

SOURCES = listed("LEAKMATRIX_TEST_TENSORRT", {"versions": {"8.5.3": {}}})["versions"]
LIFE_CYCLES = [f"tensorrt_{name}_cpp" for name in ("execute", "shapes", "context", "engine", "runtime")]
PASSING = ("clean", "bounded")


@pytest.fixture(params=SOURCES)
def on_tensorrt(request, on_gpu, tmp_path):
    """Runs cases on one TensorRT, and checks that each one loaded that version."""
    version = request.param
    for header in (bundled.folder("cases") / "tensorrt").glob("*.h"):
        shutil.copy(header, tmp_path)

    def run_cases(cases, *args):
        axis = {"versions": {version: SOURCES[version]}} if SOURCES[version] else version
        cuda = "11.8" if version.startswith("8.5") else "12.4"  # TensorRT 8.5 has no build for CUDA 12.
        ran = on_gpu({"axes": {"cuda": cuda, "tensorrt": axis}, "cases": cases}, *args)
        for result in ran.results:
            loaded = [lib["version"] for lib in result["loaded"] if lib["library"].startswith("libnvinfer.")]
            assert loaded == [version], result["reason"]
        return ran

    return run_cases


def failures(ran):
    return {result["case"]: result["reason"] for result in ran.results if result["status"] not in PASSING}


@pytest.mark.parametrize("case", LIFE_CYCLES)
def test_a_life_cycle_passes(on_tensorrt, case):
    ran = on_tensorrt([{"name": case, "measure": "leak", "control": None}])
    assert failures(ran) == {}
    assert ran.one(case)["unwatched"] == []


def test_building_engines_gets_a_verdict(on_tensorrt):
    ran = on_tensorrt(["tensorrt_build_cpp"])
    assert ran.one("tensorrt_build_cpp")["status"] in (*PASSING, "leak"), failures(ran)
    assert ran.one("tensorrt_define_cpp")["status"] in (*PASSING, "leak"), failures(ran)


@pytest.mark.parametrize(
    ("kind", "resource"), [("context", "stream"), ("engine", "device"), ("runtime", "heap")]
)
def test_an_object_that_is_never_destroyed_is_a_leak(on_tensorrt, kind, resource):
    result = on_tensorrt([{"name": kind, "path": "tensorrt_objects.cpp", "env": {"KIND": kind}}]).one()
    assert result["status"] == "leak", result["reason"]
    leak = next(leak for leak in result["leaks"] if leak["resource"] == resource)
    assert any("libnvinfer" in frame["library"] for frame in leak["stack"])


def test_the_timing_of_each_life_cycle(on_tensorrt):
    ran = on_tensorrt(
        [{"name": case, "measure": "timing", "rounds": 4, "control": None} for case in LIFE_CYCLES]
    )
    assert failures(ran) == {}
    execute, _, context, engine, _ = (ran.one(case)["timing"]["median_s"] for case in LIFE_CYCLES)
    assert execute < context < engine
