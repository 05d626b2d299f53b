"""The probe's aarch64 build counts the same under QEMU. No Arm machine has run it."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from leakmatrix.probe import build
from leakmatrix.probe.cell import notes, procfs, symbols
from leakmatrix.probe.cell.counters import FORKED, NOTE_EXIT, RESOURCES, TRACE, SharedCounters
from leakmatrix.probe.symbol_tables import SymbolTable, write_table
from tests.probe.building import PROGRAMS

TOOLS = "aarch64-linux-gnu-"
ROOT = Path(__file__).parents[2]
BLOCK = 1008
"""glibc takes this much for the program's blocks of 1,000 bytes."""


@pytest.fixture(scope="module")
def wheel_data():
    """Returns what the build hook gives a wheel when CC is the cross compiler."""
    if missing := [tool for tool in (TOOLS + "g++", "qemu-aarch64") if not shutil.which(tool)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {' and '.join(missing)}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", TOOLS + "gcc")
        hatchling = SimpleNamespace(BuildHookInterface=object)  # It is installed only while a wheel is built.
        patch.setitem(sys.modules, "hatchling.builders.hooks.plugin.interface", hatchling)
        hook, data = runpy.run_path(str(ROOT / "scripts/build_hook.py"))["Hook"](), {"force_include": {}}
        hook.root = ROOT
        hook.initialize("standard", data)
    with hook.scratch:
        yield data


@pytest.fixture(scope="module")
def probe(wheel_data):
    return next(path for path in wheel_data["force_include"] if path.endswith(build.LIBRARY))


@pytest.fixture(scope="module")
def program(probe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    cupti, made = folder / "libcupti.so", folder / "portable"
    subprocess.run(
        [TOOLS + "gcc", "-shared", "-fPIC", PROGRAMS.parent / "fake_driver.c", "-o", cupti], check=True
    )
    flags = ["-std=c++17", "-w", "-g1", "-fno-builtin", "-pthread", "-mbranch-protection=standard"]
    subprocess.run([TOOLS + "g++", *flags, PROGRAMS / "portable.cpp", "-o", made], check=True)
    return made


def emulate(program, probe, counters, *options):
    variables = {
        "LD_PRELOAD": f"./{build.LIBRARY}",  # With large pages, QEMU 7 has no room for a long path here.
        "CUDA_INJECTION64_PATH": probe,
        "LEAKMATRIX_COUNTERS": counters.path,
        "LEAKMATRIX_CUPTI": program.with_name("libcupti.so"),
        "FAKE_CALLS": "cuMemAlloc_v2 cuMemFree_v2",
    }
    settings = [word for name, value in variables.items() for word in ("-E", f"{name}={value}")]
    command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *options, *settings, program]
    return json.loads(subprocess.check_output(command, cwd=Path(probe).parent, timeout=60))


def test_a_cross_built_wheel_is_for_aarch64(wheel_data, probe):
    assert wheel_data["tag"] == "py3-none-manylinux2014_aarch64"
    assert f"/prebuilt/{build.source_digest('aarch64')}/" in wheel_data["force_include"][probe]
    listing = subprocess.check_output(["readelf", "-dlVW", probe], text=True)
    assert re.findall(r"Shared library: \[(.*)\]", listing) == ["libdl.so.2"] and "GLIBC_" not in listing
    assert set(re.findall(r"^ +LOAD .* (\w+)$", listing, re.MULTILINE)) == {"0x10000"}


@pytest.mark.parametrize(
    ("processor", "page"),
    [("cortex-a57", 4096), ("cortex-a76", 65536)],  # The first, in a Jetson Nano, has no atomic instructions.
)
def test_the_counts_are_exact(program, probe, tmp_path, processor, page):
    counters = SharedCounters(str(tmp_path / "counters"), NOTE_EXIT)
    found = emulate(program, probe, counters, "-cpu", processor, "-p", str(page))
    descriptor = found.pop("descriptor")
    # glibc may hand out a free block that is slightly larger than was asked for.
    blocks = {"malloc": 100, "new": 100, "exception": 1, "threads": 800, "child": 0}
    heap = {name: pytest.approx(count * BLOCK, rel=0.02) for name, count in blocks.items()}
    assert found == {"page": page, "mapped": 7 * page, "device": 1000 * 256, **heap}
    parent, child = counters.processes()
    at_exit = dict(zip(RESOURCES, parent.at_exit, strict=True))
    assert (at_exit["device"], at_exit["mapped"], at_exit["fd"]) == (256_000, 7 * page, descriptor + 2)
    assert parent.own_bytes > 0 and parent.own_bytes % page == 0
    assert child.traits & FORKED and child.levels()["heap"] == pytest.approx(100 * BLOCK, rel=0.02)
    assert "/dev/zero" in [file.target for file in notes.files_at_exit(counters, 0)]


def test_stacks_name_the_function_that_allocates(program, probe, tmp_path):
    counters = SharedCounters(str(tmp_path / "counters"), NOTE_EXIT | TRACE)
    emulate(program, probe, counters, "-cpu", "max,pauth-impdef=on")  # This one signs return addresses.
    write_table(program, tmp_path / "table")
    table, mappings = SymbolTable(tmp_path / "table"), procfs.parse_map(notes.map_at_exit(counters, 0))
    held = Counter()
    for site in (site for site in counters.sites() if site.process == 0):
        frames = symbols.frames(site.frames[: site.depth], mappings)
        own = [table.callers(frame.offset) for frame in frames if frame.library == str(program)]
        names = [found[0].function.partition("(")[0] for found in own if found and found[0].function]
        held[(site.call.decode(), *names)] += site.amount
    outer = ("print_change", "main")
    assert held[("malloc", "keep_blocks", *outer)] == 99 * 1000  # A small block's stack must recur first.
    assert held[("malloc", "keep_objects", *outer)] == 99 * 1000
    assert held[("mmap", "keep_pages", *outer)] == 4 * 4096
    assert held[("cuMemAlloc", "call_driver", "keep_device_memory", *outer)] == 256_000
