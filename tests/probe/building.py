"""Builds the programs of tests/probe/programs, and makes cases of commands."""

import subprocess
from pathlib import Path

import pytest

from leakmatrix.probe import kit

PROGRAMS = Path(__file__).with_name("programs")
JEMALLOC, TCMALLOC, MIMALLOC = "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"
PASSING = ("clean", "bounded")


def compile_to(output, source, *flags):
    compiler = "g++" if str(source).endswith(".cpp") else "gcc"
    options = ["-O1", "-w", "-fno-builtin", "-pthread", f"-I{kit.HERE / 'include'}", "-Wl,--no-as-needed"]
    subprocess.run([compiler, PROGRAMS / source, "-o", output, *options, *flags], check=True)
    return output


def run_commands(run, commands, **settings):
    """Runs each command as a case of that name."""
    cases = [{"name": name, "command": command} for name, command in commands.items()]
    return run({"cases": [case | {"gpu": False, "timeout": 60} | settings for case in cases]})


def assert_leaks(result, resource, rate, within=0.02):
    found = {leak["resource"]: leak["per_iteration"] for leak in result["leaks"]}
    assert found == {resource: pytest.approx(rate, rel=within)}, (result["case"], result["reason"])
    assert result["status"] == "leak", result["reason"]


def assert_passes(result):
    assert result["status"] in PASSING, (result["case"], result["reason"])


def fake_cupti(output, subscribe=""):
    """Builds fake_driver.c, which serves as a CUPTI and as libcuda. `subscribe` is a statement in C."""
    output.parent.mkdir(parents=True, exist_ok=True)
    source = Path(__file__).with_name("fake_driver.c")
    return compile_to(output, source, "-shared", "-fPIC", f"-DSUBSCRIBE={subscribe}")
