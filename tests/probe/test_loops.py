"""Real Python and C++ cases under the real probe."""

import subprocess

import pytest

MIB = 1 << 20

LIBRARY = """
#include <stdlib.h>
#include <sys/mman.h>
void *volatile last;
__attribute__((noinline)) static void grow(void) { last = malloc(SIZE); }
void decode_frame(void) { grow(); if (TIDY) free(last); }
void map_frame(void) {
  char *pages = mmap(0, 5 << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(pages + (1 << 12), 3 << 12);  /* the middle, and so two pieces are left */
  munmap(pages, TIDY ? 5 << 12 : 1 << 12);
}
"""
CALLER = """
import ctypes
library = ctypes.CDLL("libmylib.so")
def step(state):
    library.{}()
"""


@pytest.fixture
def mylib(write, tmp_path):
    """An axis whose 1.0 leaks and whose 1.1 does not."""
    source = write("mylib.c", LIBRARY)
    for version, tidy in (("1.0", 0), ("1.1", 1)):
        write(f"vendor/{version}/include/mylib.h", 'extern "C" void decode_frame(void);\n')
        (folder := tmp_path / f"vendor/{version}/lib").mkdir()
        flags = ["-shared", "-fPIC", "-DSIZE=100", f"-DTIDY={tidy}"]
        subprocess.run(["gcc", *flags, source, "-o", folder / "libmylib.so"], check=True)
    return {"mylib": {"versions": {version: {"path": f"vendor/{version}"} for version in ("1.0", "1.1")}}}


def case(path, **more):
    return {"path": path, "gpu": False, **more}


def test_a_leak_names_its_library_function_and_python_line(run, write, mylib):
    write("decode.py", CALLER.format("decode_frame"))
    write("maps.py", CALLER.format("map_frame"))
    ran = run({"axes": mylib, "cases": [case("decode.py"), case("maps.py")]})
    (heap,), (mapped,) = ran.one("decode", mylib="1.0")["leaks"], ran.one("maps", mylib="1.0")["leaks"]
    assert (heap["resource"], heap["per_iteration"]) == ("heap", pytest.approx(100, rel=0.005))
    assert heap["site"] == "libmylib.so: decode_frame > grow"
    assert heap["python_line"] == "decode.py:5: library.decode_frame()"
    assert heap["seconds_left"] > 0
    assert (mapped["resource"], mapped["per_iteration"], mapped["site"]) == (
        "mapped",
        4096,
        "libmylib.so: map_frame",
    )
    assert [ran.one(name, mylib="1.1")["status"] for name in ("decode", "maps")] == ["clean", "clean"]
    assert [(lib["library"], lib["axis"]) for lib in ran.one("decode", mylib="1.1")["loaded"]] == [
        ("libmylib.so", "mylib")
    ]
    assert (ran.code, ran.run["trusted"]) == (1, True)


def test_a_cpp_case_is_built_against_its_cell(run, write, mylib):
    write("wrap.cpp", '#include "leakmatrix.h"\n#include <mylib.h>\nvoid step(void *) { decode_frame(); }\n')
    ran = run({"axes": mylib, "cases": [case("wrap.cpp")]})
    assert [result["status"] for result in ran.results] == ["leak", "clean"]
    assert ran.results[0]["leaks"][0]["site"].startswith("libmylib.so: decode_frame")


def test_a_library_from_another_cell_is_an_error(run, write, mylib, tmp_path):
    write(
        "fixed.py",
        CALLER.format("decode_frame").replace("libmylib.so", f"{tmp_path}/vendor/1.0/lib/libmylib.so"),
    )
    ran = run({"axes": mylib, "cases": [case("fixed.py")]}, "--only", "mylib=1.1")
    assert (ran.one()["status"], ran.code) == ("error", 3)
    assert "vendor/1.0/lib/libmylib.so" in ran.one()["reason"]


def test_a_library_that_reports_another_version_is_an_error(run, write, tmp_path):
    source = write("cudnn.c", "long cudnnGetVersion(void) { return 91900; }")
    (tmp_path / "cudnn/lib").mkdir(parents=True)
    subprocess.run(
        ["gcc", "-shared", "-fPIC", source, "-o", tmp_path / "cudnn/lib/libcudnn.so.9"], check=True
    )
    write("load.py", "import ctypes\nctypes.CDLL('libcudnn.so.9')\ndef step(state): pass\n")
    axes = {"cudnn": {"versions": {"9.14": {"path": "cudnn"}, "9.19": {"path": "cudnn"}}}}
    wrong, right = run({"axes": axes, "cases": [case("load.py")]}).results
    assert (wrong["status"], right["status"], right["loaded"][0]["version"]) == ("error", "clean", "9.19.0")
    assert "reports version 9.19.0" in wrong["reason"]


def test_a_rare_large_leak_is_blamed_before_a_steady_small_one(run, write):
    source = """
    #include "leakmatrix.h"
    void *volatile last;
    static void often() { last = malloc(64); }
    static void seldom() { last = malloc(100000); }
    void step(void *) { static int steps; often(); if (++steps % 200 == 0) seldom(); }
    """
    write("both.cpp", source)
    (leak,) = run({"cases": [case("both.cpp")]}).one()["leaks"]
    assert leak["site"] == "both: seldom"
    assert leak["per_iteration"] == pytest.approx(564, rel=0.02)


def test_a_large_leak_is_stopped_early(run, write):
    write("big.py", "import ctypes\ndef step(state): ctypes.CDLL(None).malloc(50_000_000)\n")
    cases = [case("big.py"), case("big.py", name="capped", max_growth="500 MB")]
    for result, most in zip(run({"cases": cases}).results, (45, 11), strict=True):
        assert result["leaks"][0]["per_iteration"] == pytest.approx(50e6, rel=0.01)
        assert result["iterations"] <= most


def test_tolerance_and_known_decide_the_exit_code(run, write):
    write("small.py", "import ctypes\nlibc = ctypes.CDLL(None)\ndef step(state): libc.malloc(100)\n")
    within = run({"cases": [case("small.py")], "tolerance": {"heap": "128 B"}})
    beyond = run({"cases": [case("small.py", tolerance={"heap": 64})], "tolerance": {"heap": "128 B"}})
    known = run({"cases": [case("small.py")], "known": [{"case": "small", "reason": "reported"}]})
    assert [(ran.one()["status"], ran.code) for ran in (within, beyond, known)] == [
        ("bounded", 0),
        ("leak", 1),
        ("leak", 0),
    ]
    assert known.one()["known"] == "reported"


def test_too_few_iterations_are_inconclusive_and_measure_nothing(run, write):
    write("few.py", "def step(state): pass\n")
    ran = run({"cases": [case("few.py", iterations=5)]})
    assert (ran.one()["status"], ran.code) == ("inconclusive", 3)
    assert "`iterations`" in ran.one()["reason"]


def test_cases_that_cannot_loop_say_why(run, write):
    write("typo.py", "def stepp(state): pass\n")
    write("raises.py", "def step(state): raise ValueError('no such frame')\n")
    write(
        "absent.py",
        "import sys\ndef setup(): print('no such API here'); sys.exit(77)\ndef step(state): pass\n",
    )
    write("broken.cpp", "void step(void *) { nonsense }\n")
    ran = run({"cases": [case(name) for name in ("typo.py", "raises.py", "absent.py", "broken.cpp")]})
    expected = [
        ("failed", "no step"),
        ("failed", "no such frame"),
        ("skipped", "no such API"),
        ("error", "nonsense"),
    ]
    for result, (status, words) in zip(ran.results, expected, strict=True):
        assert result["status"] == status and words in result["reason"], result["reason"]


def test_a_case_sees_the_files_beside_it_and_leaves_none(run, write, tmp_path):
    write("dir with space/données.txt", "42")
    write("dir with space/helper.py", "NAME = 'données.txt'\n")
    source = (
        "import helper\ndef setup():\n assert open(helper.NAME).read() == '42'\n"
        " open('new', 'w')\ndef step(s): pass\n"
    )
    write("dir with space/reads.py", source)
    assert run({"cases": [case("dir with space/reads.py")]}).one()["status"] == "clean"
    assert len(list((tmp_path / "dir with space").iterdir())) == 3


def test_a_run_whose_control_fails_cannot_be_trusted(run, write, tmp_path):
    """A preloaded library that leaks under every sample spoils the empty loop."""
    spoiler = (
        "#include <stdlib.h>\nvoid *volatile last;\n"
        "void *mallinfo2(void *out) { last = malloc(4096); return out; }"
    )
    subprocess.run(
        ["gcc", "-shared", "-fPIC", write("spoil.c", spoiler), "-o", tmp_path / "spoil.so"], check=True
    )
    write("idle.py", "def step(state): pass\n")
    ran = run({"cases": [case("idle.py")]}, env={"LD_PRELOAD": str(tmp_path / "spoil.so")})
    assert (ran.run["trusted"], ran.code != 0) == (False, True)
    assert "trusted" in (ran.folder / "index.html").read_text()


def test_a_secret_that_a_case_prints_is_not_stored(run, write):
    write("tells.py", "import os\nprint(dict(os.environ))\ndef step(state): pass\n")
    cases = [case("tells.py", env={"API_TOKEN": "given-to-the-case"})]
    ran = run({"cases": cases}, env={"CI_JOB_TOKEN": "kept-from-the-case"})
    stored = "".join(path.read_text() for path in ran.folder.rglob("*.*") if path.is_file())
    assert "API_TOKEN" in stored and "given-to-the-case" not in stored and "kept-from-the-case" not in stored


@pytest.mark.index
@pytest.mark.slow
def test_a_cu_file_is_built_with_the_cells_nvcc(run, write):
    """Its kernel is compiled and never launched, so it needs no GPU."""
    source = (
        '#include "leakmatrix.h"\n__global__ void fill(int *values) { values[threadIdx.x] = 1; }\n'
        "void step(void *) { malloc(100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__); }\n"
    )
    write("kernel.cu", source)
    result = run({"axes": {"cuda": "13.0"}, "cases": [case("kernel.cu")]}).one()
    assert result["status"] == "leak", result["reason"] + result["log"]
    assert (result["leaks"][0]["per_iteration"], result["leaks"][0]["site"]) == (1300, "kernel: step")
