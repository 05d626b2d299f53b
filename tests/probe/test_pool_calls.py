"""A program's own pool reports its blocks through leakmatrix.h."""

import subprocess

from tests.probe.building import PROGRAMS, assert_leaks, assert_passes, compile_to, run_commands


def test_a_leak_inside_a_pool(run, write):
    write("pool.cpp", (PROGRAMS / "pool.cpp").read_text())
    case = {"path": "pool.cpp", "gpu": False, "iterations": 1024}
    keeps, tidy = run({"cases": [case | {"name": "keeps", "env": {"KEEP": "1"}}, case]}).results
    assert_leaks(keeps, "heap", 256)
    (leak,) = keeps["leaks"]
    assert leak["pool"] == "frames" and any("decode" in (f["function"] or "") for f in leak["stack"])
    assert_passes(tidy)


def test_a_leak_inside_a_programs_pool(run, tmp_path):
    compile_to(tmp_path / "pool", "pool.cpp", "-DPROGRAM")
    commands = {"keeps": "KEEP=1 ./pool {iterations}", "tidy": "./pool {iterations}"}
    keeps, tidy = run_commands(run, commands, iterations=1024).results
    assert_leaks(keeps, "heap", 256)
    assert keeps["leaks"][0]["pool"] == "frames" and "decode" in str(keeps["leaks"][0]["stack"])
    assert_passes(tidy)


def test_the_calls_do_nothing_without_the_probe(tmp_path):
    subprocess.run([compile_to(tmp_path / "pool", "pool.cpp", "-DPROGRAM"), "100"], check=True)
