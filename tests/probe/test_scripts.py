"""A plain script is judged by its main loop, apart from its set-up and its wind-down."""

import pytest

SCRIPT = """
import json, os, sys, time
how, then = sys.argv[1:]
model = {f"w{i}": bytearray(50_000) for i in range(200)}
names = []
for i in range(300):
    names.append(str(i) * 100)
kept, cache = [], {}
for turn in range(600):
    frame = bytearray(20_000)
    sum(range(30_000))
    if how == "keep":
        kept.append(frame)
    elif how == "cache":
        cache[turn % 100] = frame
    elif how == "cycles":
        node = [frame]
        node.append(node)
if then == "wait":
    for _ in range(10):
        time.sleep(0.1)
elif then == "report":
    rows = []
    for i in range(2000):
        rows.append(json.dumps({"row": i}))
elif then == "exit":
    os._exit(0)
"""
NATIVE = """
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
int main(int argc, char **argv) {
  void *tables[300], *rows[300];
  for (int i = 0; i < 300; i++) tables[i] = malloc(1000);
  for (int turn = 0; turn < 400; turn++) {
    void *frame = malloc(5000);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 2000;) {}
    if (strcmp(argv[1], "keep")) free(frame);
  }
  if (!strcmp(argv[2], "wait")) sleep(1);
  for (int i = 0; i < 300 && !strcmp(argv[2], "report"); i++) rows[i] = malloc(100);
  for (int i = 0; i < 300 && !strcmp(argv[2], "report"); i++) free(rows[i]);
  for (int i = 0; i < 300; i++) free(tables[i]);
}
"""
PASSING = ("clean", "bounded")


def cases(path, *arguments, **more):
    return {"cases": [{"name": a, "path": path, "args": a, "gpu": False, **more} for a in arguments]}


def script(run, write, source, **more):
    write("app.py", source)
    return run({"cases": [{"path": "app.py", "gpu": False, **more}]}).one()


def test_a_leak_in_the_main_loop_is_given_per_turn_whatever_follows(run, write):
    write("app.py", SCRIPT)
    for result in run(cases("app.py", "keep wait", "keep report", "keep exit")).results:
        assert result["status"] == "leak", result["reason"]
        (leak,) = result["leaks"]
        assert (leak["per_iteration"], leak["loop"]) == (pytest.approx(20_000, rel=0.02), "app.py:9")
        assert leak["python_line"] == "app.py:10: frame = bytearray(20_000)"


def test_set_up_a_cache_garbage_and_a_report_are_no_leak(run, write):
    write("app.py", SCRIPT)
    for result in run(cases("app.py", "drop wait", "drop report", "cache exit", "cycles exit")).results:
        assert result["status"] in PASSING, result["reason"]
        assert "a turn of the loop at app.py:9" in result["reason"]


def test_parsing_one_document_is_no_leak(run, write):
    source = (
        "import json\nrows = json.loads(json.dumps([{'name': 'x' * 600 + str(i)} for i in range(50_000)]))\n"
    )
    assert script(run, write, source)["status"] in PASSING


def test_two_loops_of_like_length_are_weak_evidence(run, write):
    source = (
        "import time\nrows = []\nend = time.monotonic() + 0.5\nwhile time.monotonic() < end:\n"
        "    rows.append(bytearray(1000))\n    sum(range(9000))\n"
        "while time.monotonic() < end + 0.5:\n    sum(range(9000))\n"
    )
    result = script(run, write, source)
    assert result["status"] == "inconclusive"
    assert "the loop at app.py:4" in result["reason"] and "step()" in result["reason"]


def test_an_endless_script_is_stopped_and_judged(run, write):
    source = "import time\nkept = []\nwhile True:\n    kept.append(bytearray(3000))\n    time.sleep(0.002)\n"
    result = script(run, write, source, seconds=2, timeout=1)
    assert result["leaks"][0]["per_iteration"] == pytest.approx(3060, rel=0.03), result["reason"]


def test_ten_turns_are_enough_for_a_large_leak(run, write):
    source = "kept = []\nfor i in range(10):\n    kept.append(bytearray(3_000_000))\n"
    assert script(run, write, source)["leaks"][0]["per_iteration"] == pytest.approx(3e6, rel=0.02)


def test_a_callback_in_a_worker_process_is_judged_per_call(run, write):
    source = (
        "import multiprocessing\nkept = []\ndef work(item):\n    kept.append(bytearray(8000))\n"
        "    sum(range(20_000))\nwith multiprocessing.Pool(1) as pool:\n    pool.map(work, range(500))\n"
    )
    result = script(run, write, source)
    assert result["leaks"][0]["per_iteration"] == pytest.approx(8060, rel=0.03), result["reason"]
    assert "a call of work() at app.py:3" in result["reason"]


def test_a_librarys_own_endless_loop_is_judged_per_second(run, write):
    library = (
        "import time\nkept = []\nwhile True:\n    kept.append(bytearray(10_000))\n    time.sleep(0.005)\n"
    )
    write("site-packages/serving.py", library)
    source = "import sys\nsys.path.append('site-packages')\nimport serving\n"
    (leak,) = script(run, write, source, seconds=3)["leaks"]
    assert leak["per_iteration"] is None and 2e5 < leak["per_second"] < 2.1e6


def test_a_native_programs_wait_hides_no_leak_and_its_report_is_none(run, write):
    write("app.c", NATIVE)
    keeps, *tidy = run(cases("app.c", "keep wait", "drop wait", "drop report")).results
    assert [result["status"] in PASSING for result in tidy] == [True, True], tidy
    assert keeps["leaks"][0]["growth"] == pytest.approx(400 * 5000, rel=0.01)


@pytest.mark.parametrize(
    ("limit", "leak", "resource"),
    [
        ("RLIMIT_NOFILE, (200, 200)", "os.open(os.devnull, os.O_RDONLY)", "fd"),
        ("RLIMIT_DATA, (200 << 20, 200 << 20)", "kept.append(bytearray(1 << 20))", "heap"),
    ],
)
def test_a_case_that_leaks_until_it_runs_out_is_that_leak(run, write, limit, leak, resource):
    start = f"import os, resource\nresource.setrlimit(resource.{limit})\nkept = []\n"
    write("loop.py", f"{start}while True:\n    {leak}\n")
    write("steps.py", f"{start}def step(state):\n    {leak}\n")
    for result in run({"cases": [{"path": name, "gpu": False} for name in ("loop.py", "steps.py")]}).results:
        assert (result["status"], result["leaks"][0]["resource"]) == ("leak", resource), result["reason"]
        assert "until it ran out" in result["reason"]


def test_a_library_that_cannot_be_loaded_is_an_error(run, write):
    source = "import ctypes\nctypes.CDLL('libabsent.so.11')\ndef step(state): pass\n"
    for measure in ("leak", "timing"):
        result = script(run, write, source, measure=measure)
        assert result["status"] == "error"
        assert "libabsent.so.11 could not be loaded. Add" in result["reason"]
