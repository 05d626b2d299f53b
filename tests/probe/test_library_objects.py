"""An object that is never destroyed is told from one whose library keeps something, on a test double."""

import re
import subprocess
from pathlib import Path

import pytest

DOUBLE = Path(__file__).parents[1] / "doubles/handles.c"

HANDLES = """\
import ctypes, itertools, os
cudnn, turns = ctypes.CDLL("libcudnn.so"), itertools.count()
def step(_):
    handle = ctypes.c_void_p()
    cudnn.cudnnCreate(ctypes.byref(handle))
    cudnn.cudnnSetStream(handle)
    if next(turns) % int(os.environ["FORGET_EVERY"]):
        cudnn.cudnnDestroy(handle)
"""

CONTEXTS = """\
#include <stdlib.h>
#include <unistd.h>
extern "C" struct { void *(*create)(); void (*destroy)(void *); } engine_methods;
namespace nvinfer1 {
struct ICudaEngine { void *createExecutionContext() { return engine_methods.create(); } };
}
static void infer() {
  void *context = nvinfer1::ICudaEngine().createExecutionContext();
  if (getenv("TIDY")) engine_methods.destroy(context);
}
#ifdef OWN_MAIN
int main() { for (int i = 0; i < 1500; i++) infer(), usleep(500); }
#else
#include <leakmatrix.h>
void step(void *) { infer(); }
#endif
"""


@pytest.fixture
def library(tmp_path):
    def build(name, version, *flags):
        folder = tmp_path / version / "lib"
        folder.mkdir(parents=True)
        command = ["gcc", "-shared", "-fPIC", "-O0", "-s", *flags, DOUBLE, "-o", folder / name]
        subprocess.run(command, check=True)
        return {version: {"path": version}}

    return build


def case(name, path, **more):
    return {"name": name, "path": path, "gpu": False, "measure": ["leak"], **more}


def handle_cases(write, *names):
    write("app.py", HANDLES)
    every = {"never": 1, "mostly": 8, "tidy": 10**9}
    return [case(name, "app.py", iterations=400, env={"FORGET_EVERY": str(every[name])}) for name in names]


def test_only_the_librarys_own_leak_matches_its_advisory(run, write, library):
    cases = handle_cases(write, "never", "tidy")
    ran = run({"axes": {"cudnn": {"versions": library("libcudnn.so", "9.16", "-DKEEPS")}}, "cases": cases})
    assert ran.one("tidy")["leaks"][0]["advisory"].endswith("It is fixed in cuDNN 9.29.0.40.")
    assert ran.one("never")["leaks"][0]["advisory"] is None


def test_named_functions(run, write, library):
    versions = library("libcudnn.so", "sound") | library("libcudnn.so", "faulty", "-DKEEPS")
    cases = handle_cases(write, "never", "mostly", "tidy")
    ran = run({"axes": {"cudnn": {"versions": versions}}, "cases": cases})

    fates = {
        (r["case"], r["cell"]["cudnn"]): [(leak["object"], leak["destroyed"]) for leak in r["leaks"]]
        for r in ran.results
    }
    assert fates == {
        ("never", "sound"): [("cudnnHandle_t", False)],
        ("never", "faulty"): [("cudnnHandle_t", False)],
        ("mostly", "sound"): [("cudnnHandle_t", False)],
        ("mostly", "faulty"): [("cudnnHandle_t", None)],  # Both are at fault, so neither is named.
        ("tidy", "sound"): [],
        ("tidy", "faulty"): [("cudnnHandle_t", True)],
    }
    assert re.match(
        r"A cudnnHandle_t made at app.py:5 is never destroyed; each costs 3.\d+ KiB of heap. "
        "It comes from cudnnCreate of cudnn sound, and must be passed to cudnnDestroy.",
        ran.one("never", cudnn="sound")["reason"],
    )
    assert "is destroyed, but cudnn faulty keeps 3.9" in ran.one("tidy", cudnn="faulty")["reason"]
    assert ran.one("mostly", cudnn="sound")["leaks"][0]["objects_per_iteration"] == pytest.approx(
        1 / 8, rel=0.3
    )


def test_a_stripped_library_behind_a_header(run, write, library):
    write("infer.cpp", CONTEXTS)
    cases = [
        case("never", "infer.cpp", iterations=400),
        case("tidy", "infer.cpp", iterations=400, env={"TIDY": "1"}),
        case("own_main", "infer.cpp", flags=["-DOWN_MAIN"]),
    ]
    ran = run({"axes": {"lib": {"versions": library("libnvinfer.so", "1", "-DKEEPS")}}, "cases": cases})

    made = "An IExecutionContext made at infer.cpp:8"
    assert ran.one("never")["reason"].startswith(f"{made} is never destroyed; each costs")
    assert ran.one("tidy")["reason"].startswith(f"{made} is destroyed, but lib 1 keeps")
    assert ran.one("own_main")["reason"].startswith(f"{made} is never destroyed; such objects cost")
    assert ran.one("never")["leaks"][0]["site"].endswith("nvinfer1::ICudaEngine::createExecutionContext")


@pytest.mark.slow
def test_a_slow_step_is_logged_for_enough_iterations(run, write, library):
    write(
        "app.py",
        HANDLES
        + "    __import__('time').sleep(1.6 if next(steps) >= 72 else 0)\nsteps = itertools.count()\n",
    )
    slow = case("slow", "app.py", iterations=64, env={"FORGET_EVERY": "1"})
    (leak,) = run({"axes": {"cudnn": {"versions": library("libcudnn.so", "1")}}, "cases": [slow]}).one()[
        "leaks"
    ]
    assert (leak["destroyed"], leak["objects_per_iteration"]) == (False, 1)
