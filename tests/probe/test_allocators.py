"""A leak is found under any allocator, at its true rate, and a tidy program passes."""

import pytest

from tests.probe.building import (
    JEMALLOC,
    MIMALLOC,
    TCMALLOC,
    assert_leaks,
    assert_passes,
    compile_to,
    run_commands,
)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("plain") / "plain", "blocks.cpp")


def test_a_shared_allocator(run, plain, tmp_path):
    commands = {}
    for name, library in {"je": JEMALLOC, "tc": TCMALLOC, "mi": MIMALLOC}.items():
        for how in ("malloc", "new", "aligned", "strdup"):
            commands[f"keep_{name}_{how}"] = f"LD_PRELOAD={library} {plain} {{iterations}} {how} keep"
        commands[f"free_{name}"] = f"env LD_PRELOAD={library} {plain} {{iterations}} new free"
    commands["free_sized"] = f"LD_PRELOAD={JEMALLOC} {plain} {{iterations}} sized free"
    linked = compile_to(tmp_path / "linked", "blocks.cpp", f"-l:{TCMALLOC}")
    commands["keep_linked"] = f"{linked} {{iterations}} malloc keep"
    for result in run_commands(run, commands, iterations=2048).results:
        if result["case"].startswith("free"):
            assert_passes(result)
        else:
            rounded = 5120 if result["case"] == "keep_mi_aligned" else 4096  # mimalloc pads for alignment.
            assert_leaks(result, "heap", rounded, within=0.001)
            assert result["leaks"][0]["site"].endswith(": main"), result["reason"]


def test_an_allocator_in_the_cases_env(run, write):
    write("case.py", "kept = []\ndef step(_): kept.append(bytes(4000))\n")
    case = {"path": "case.py", "gpu": False, "env": {"LD_PRELOAD": MIMALLOC}, "iterations": 1024}
    assert_leaks(run({"cases": [case]}).one(), "heap", 4033, within=0.03)


@pytest.mark.parametrize("archive", ["libjemalloc_pic.a", "libtcmalloc_minimal.a"])
def test_an_allocator_that_is_linked_in_is_weighed(run, tmp_path, archive):
    program = compile_to(tmp_path / "app", "blocks.cpp", f"-l:{archive}")
    ran = run_commands(run, {how: f"{program} {{iterations}} malloc {how}" for how in ("keep", "free")})
    assert_leaks(ran.one("keep"), "resident", 4096, within=0.1)
    assert_passes(ran.one("free"))
    assert "heap" in ran.one("free")["unwatched"]
    assert "of resident memory an iteration would have shown" in ran.one("free")["reason"]


def test_address_sanitizer(run, tmp_path):
    shared = compile_to(tmp_path / "shared", "blocks.cpp", "-fsanitize=address")
    inside = compile_to(tmp_path / "inside", "blocks.cpp", "-fsanitize=address", "-static-libasan")
    commands = {program.name: f"{program} {{iterations}} new free" for program in (shared, inside)}
    ran = run_commands(run, commands, iterations=4096)
    assert_passes(ran.one("shared"))
    assert ran.one("inside")["status"] == "error" and "without -fsanitize" in ran.one("inside")["reason"]


PRIVATE = """
#include <new>
extern "C" void keep() { *new char[3000] = 1; }
extern "C" int refuses() {
  try { return !new char[(unsigned long)-1 / 4]; } catch (std::bad_alloc &) { return 7; }
}
"""


def test_cpp_code_that_python_loads_privately(run, write, tmp_path):
    library = compile_to(tmp_path / "libprivate.so", write("private.cpp", PRIVATE), "-shared", "-fPIC", "-O0")
    load = f"import ctypes\nlibrary = ctypes.CDLL('{library}')\nassert library.refuses() == 7\n"
    write("case.py", load + "def step(_): library.keep()\n")
    result = run({"cases": [{"path": "case.py", "gpu": False, "iterations": 512}]}).one()
    assert_leaks(result, "heap", 3000)
    assert "keep" in result["leaks"][0]["site"]
