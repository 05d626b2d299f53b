"""The probe never hangs or breaks a program."""

import os
import subprocess

import pytest

from leakmatrix.probe import kit
from leakmatrix.probe.cell.counters import NOTE_EXIT, PEAKS, TRACE, SharedCounters
from leakmatrix.probe.cell.notes import maps_before_unloads
from leakmatrix.stacks.cache import Cache
from tests.probe.building import JEMALLOC, MIMALLOC, TCMALLOC, assert_leaks, compile_to, run_commands


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    handlers = compile_to(folder / "libhandlers.so", "fork_handlers.c", "-shared", "-fPIC")
    return compile_to(folder / "awkward", "awkward.c", handlers)


@pytest.mark.parametrize("flags", [NOTE_EXIT, PEAKS | TRACE], ids=["counting", "tracing"])
@pytest.mark.parametrize("allocator", ["", JEMALLOC, TCMALLOC, MIMALLOC])
@pytest.mark.parametrize("what", ["fork", "signal", "exec"])
def test_it_ends_as_it_would_without_the_probe(awkward, tmp_path, what, allocator, flags):
    counters = SharedCounters(str(tmp_path / "counters"), flags)
    probe = kit.probe_folder(Cache()) / "libleakmatrix.so"
    env = os.environ | {"LD_PRELOAD": f"{probe} {allocator}", "LEAKMATRIX_COUNTERS": counters.path}
    ended = subprocess.run([awkward, what], env=env, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")
    parent, *children = (process.levels() for process in counters.processes())
    assert abs(parent["heap"]) < 1 << 20 and parent["mapped"] == 0
    if what == "fork":  # What a child's handler keeps is the child's.
        assert len(children) == 60 and all(child["heap"] >= 1 << 19 for child in children)


PLUGIN = "#include <stdlib.h>\nvoid NAME(void) { *(volatile char *)malloc(SIZE) = 1; }\n"
HOST = """
#include <dlfcn.h>
#include <stdlib.h>
static void call(const char *path, const char *name) {
  void *library = dlopen(path, RTLD_NOW);
  ((void (*)(void))dlsym(library, name))();
  dlclose(library);
}
int main(int argc, char **argv) {
  for (long left = atol(argv[1]); left--;) call("./libleaky.so", "leaky");
  dlopen("./libother.so", RTLD_NOW);  // It takes the addresses that the other has left.
}
"""


def test_a_map_that_is_still_being_written_is_not_used(tmp_path):
    counters = SharedCounters(str(tmp_path / "counters"), 0)
    whole = "1000-2000 r-xp 00000000 00:00 0 /case\nend\n"
    for unfinished in ("", "1000-2000 r-xp 00000000 00:00 0 /case\n"):
        (tmp_path / "counters.0.unloads").write_text(f"sites 3\n{whole}sites 9\n{unfinished}")
        assert maps_before_unloads(counters, 0) == [(3, whole)]


def test_a_site_in_a_library_that_was_unloaded(run, write, tmp_path):
    for name in ("leaky", "other"):
        source = write("plugin.c", PLUGIN)
        compile_to(tmp_path / f"lib{name}.so", source, "-shared", "-fPIC", f"-DNAME={name}", "-DSIZE=5000")
    compile_to(tmp_path / "host", write("host.c", HOST))
    result = run_commands(run, {"host": "./host {iterations}"}, iterations=256).one()
    assert_leaks(result, "heap", 5000)
    assert result["leaks"][0]["site"] == "libleaky.so: leaky"
