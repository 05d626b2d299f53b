"""Stacks are named on the host, from files that it has or that it fetches from the cell."""

import subprocess
from pathlib import Path

import pytest

from leakmatrix.model.results import Frame
from leakmatrix.model.samples import Site, Trace
from leakmatrix.probe import symbolizer
from leakmatrix.probe.cell import symbols
from leakmatrix.probe.protocol import IdentifyFiles, ReadFile
from leakmatrix.probe.session import Session
from leakmatrix.stacks.cache import Cache

CASE = """\
#include <leakmatrix.h>
#include <cstdlib>
namespace video {
struct Frames {
  __attribute__((always_inline)) void *take(int bytes) { return malloc(bytes); }
};
}
void *volatile kept;
void step(void *) {
  kept = video::Frames().take(5000);
}
"""

LIBRARY = """\
#include <stdlib.h>
void *volatile kept;
void before(void) {}
__attribute__((noinline)) static void hidden(void) { kept = malloc(3000); }
void decode(void) { hidden(); kept = 0; }
"""


def build(source, target, *flags):
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-shared", "-fPIC", "-O0", source, "-o", target, *flags], check=True)
    return target


def test_inlined_frames_lines_and_packages(run, write, tmp_path):
    write("src/infer.cpp", CASE)
    build(write("decode.c", LIBRARY), tmp_path / "packages/codec/libdecode.so", "-s")
    write("packages/fast_codec-1.4.dist-info/RECORD", "codec/libdecode.so,,\n")
    write("packages/other-9.dist-info/RECORD", "other/codec/libdecode.so,,\n")
    script = (
        "import ctypes\nlib = ctypes.CDLL('packages/codec/libdecode.so')\ndef step(_):\n    lib.decode()\n"
    )
    write("app.py", script)
    ran = run(
        {"cases": [{"path": path, "gpu": False, "iterations": 200} for path in ("src/infer.cpp", "app.py")]}
    )

    (leak,) = ran.one("infer")["leaks"]
    assert [(frame["function"], frame["source"]) for frame in leak["stack"][:2]] == [
        ("video::Frames::take(int)", "infer.cpp:5"),
        ("step", "infer.cpp:10"),
    ]
    assert (leak["source_line"], leak["package"]) == ("infer.cpp:5", None)
    assert ran.one("infer")["reason"].startswith("infer.cpp:5 allocates 4.88 KiB of heap an iteration")

    (leak,) = ran.one("app")["leaks"]
    assert leak["stack"][0]["function"] is None, "a stripped function must not take its neighbour's name"
    assert (leak["site"], leak["package"]) == ("libdecode.so: decode", "fast-codec 1.4")
    assert "It is allocated by fast-codec 1.4, in decode of libdecode." in ran.one("app")["reason"]


def test_a_library_that_the_case_builds_is_the_users_own(run, write):
    write("lib/decode.c", LIBRARY)
    write("main.c", "void decode(void);\nint main(void) {\n  for (int i = 0; i < 30000; i++) decode();\n}\n")
    builds = "gcc -g -shared -fPIC lib/decode.c -o libdecode.so && gcc main.c ./libdecode.so"
    ran = run(
        {"cases": [{"name": "app", "command": f"{builds} && ./a.out", "gpu": False, "measure": ["leak"]}]}
    )
    assert ran.one()["leaks"][0]["source_line"] == "lib/decode.c:4"


class FarCell:
    """Answers as a cell would whose folder /image is not on the host."""

    read_file = Session.read_file

    def __init__(self, folder):
        self.folder, self.reads = folder, 0

    def ask(self, request):
        if isinstance(request, ReadFile):
            self.reads += 1
            return symbols.read_file(request.model_copy(update={"path": self._real(request.path)}))
        found = symbols.identify(IdentifyFiles(paths=list(map(self._real, request.paths))), [])
        found.files = {p: found.files[self._real(p)] for p in request.paths if self._real(p) in found.files}
        return found

    def _real(self, path):
        return str(self.folder / Path(path).name)


def offset_of(function, library):
    rows = map(str.split, subprocess.check_output(["nm", "-P", library], text=True).splitlines())
    return next(int(row[2], 16) for row in rows if row[0] == function) + 1


def resolve(cell, cache, mounts, path, offset):
    namer = symbolizer.Symbolizer(
        cell, cache, {"/case": Path("/none"), **mounts}, "/case", "/case", lambda _: None
    )
    trace = Trace(sites=[Site(resource="heap", call="malloc", stack=[Frame(library=path, offset=offset)])])
    return namer.resolve(trace).sites[0].stack[0]


def test_a_file_is_fetched_once_and_a_mounted_one_never(write, tmp_path):
    source = write("large.c", LIBRARY + "const char padding[9 << 20] = {1};\n")
    library = build(source, tmp_path / "image/liblarge.so", "-g1")
    cell, offset = FarCell(library.parent), offset_of("hidden", library)
    for cache, mounts, reads in (("a", {"/image": library.parent}, 0), ("b", {}, 2), ("b", {}, 2)):
        symbolizer._open_tables.clear()  # Each round stands for a new run.
        frame = resolve(cell, Cache(tmp_path / cache), mounts, "/image/liblarge.so", offset)
        assert (frame.library, frame.function, frame.source) == ("liblarge.so", "hidden", f"{source}:4")
        assert cell.reads == reads


def test_a_file_of_the_same_name_on_the_host_is_not_used(write, tmp_path):
    hosts = build(write("a.c", LIBRARY.replace("hidden", "stolen")), tmp_path / "host/lib.so")
    cells = build(write("b.c", LIBRARY), tmp_path / "image/lib.so")
    frame = resolve(FarCell(cells.parent), Cache(tmp_path / "c"), {}, str(hosts), offset_of("hidden", cells))
    assert frame.function == "hidden"


def test_the_interpreter_is_named_by_its_symbols_alone(write, tmp_path):
    library = build(write("a.c", LIBRARY), tmp_path / "libpython3.9.so", "-g")
    offset = offset_of("hidden", library)
    frame = resolve(FarCell(tmp_path), Cache(tmp_path / "cache"), {}, "/image/libpython3.9.so", offset)
    assert (frame.function, frame.source) == ("hidden", None)


def test_a_function_with_a_cold_part_keeps_its_name(write, tmp_path):
    source = "#include <stdlib.h>\nint ready(void);\nint decode(void) { if (!ready()) abort(); return 1; }\n"
    library = build(write("a.c", source), tmp_path / "lib.so", "-O2", "-g", "-freorder-blocks-and-partition")
    frame = resolve(
        FarCell(tmp_path), Cache(tmp_path / "c"), {}, "/image/lib.so", offset_of("decode", library)
    )
    assert (frame.function, frame.source) == ("decode", f"{tmp_path}/a.c:3")


@pytest.mark.parametrize("content", [None, b"", b"not a binary", b"\x7fELF\x02\x01" + bytes(20)])
def test_a_file_without_symbols_keeps_its_offset(tmp_path, content):
    if content is not None:
        (tmp_path / "libbad.so").write_bytes(content)
    frame = resolve(FarCell(tmp_path), Cache(tmp_path / "cache"), {}, "/image/libbad.so", 0x1234)
    assert frame == Frame(library="libbad.so", offset=0x1234)
