"""Programs in the form in which people post them, on real libraries, get the known answer."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.holders.test_cases import ONNXRUNTIME

SERVERS = Path(__file__).parent.parent / "drivers" / "servers"
PASSING = ("clean", "bounded")
ENDLESS_ARROW = """
import pyarrow
while True:
    pyarrow.array([{"labels": {name: name * 400 for name in ("cat", "dog")}}])
"""
LARGE_CACHE = """
import functools, itertools, time
keys = itertools.count()
thumbnail = functools.lru_cache(5000)(lambda key: bytes(1000))
def step(_):
    thumbnail(next(keys))
    time.sleep(0.001)
"""
UNEVEN_THREADS = """
import threading, time
def work(turns):
    kept = []
    for _ in range(turns):
        kept.append(bytearray(1000))
        time.sleep(0.001)
for turns in (800, 900, 1100):
    threading.Thread(target=work, args=(turns,)).start()
"""
FILLS_AND_FREES = """
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static void work(int microseconds) { for (clock_t end = clock() + microseconds; clock() < end;); }
int main(int argc, char **argv) {
  static void *blocks[500];
  for (int i = 0; i < 500; i++) blocks[i] = malloc(10000), work(atoi(argv[1]));
  for (int i = 0; i < 500; i++) free(blocks[i]);
  work(atoi(argv[2]));
  usleep(atoi(argv[3]));
}
"""
START_AND_LOAD = """
port=$(python3 -Sc 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')
python3 -m uvicorn app:asgi --port $port --lifespan off --log-level critical & server=$!
until python3 -S ask.py $port 1 2>/dev/null; do sleep 0.1; done
python3 -S ask.py $port $1
kill $server; wait $server; exit 0
"""


@pytest.mark.index
def test_a_script_leaks_with_one_onnxruntime_and_not_with_the_next(run, write):
    write("model.py", ONNXRUNTIME)
    write(
        "serve.py",
        "import model\nsession = model.setup()\nfor _ in range(10_000):\n    model.step(session)\n",
    )
    axes = {"ort": {"pip": "onnxruntime", "versions": ["1.20.1", "1.21.0"]}}
    case = {"path": "serve.py", "gpu": False}
    old, new = run({"axes": axes, "packages": ["numpy==1.26.4"], "cases": [case]}).results
    assert old["leaks"][0]["per_iteration"] == pytest.approx(4 * 85, rel=0.1), old["reason"]
    assert new["status"] in PASSING, new["reason"]


@pytest.mark.index
def test_an_endless_script_leaks_in_arrow(run, write):
    write("labels.py", ENDLESS_ARROW)
    case = {"path": "labels.py", "gpu": False, "seconds": 6, "packages": ["pyarrow==15.0.2", "numpy==1.26.4"]}
    result = run({"cases": [case]}).one()
    assert result["status"] == "leak", result["reason"]


def test_a_cache_that_is_still_filling_when_the_time_is_up_gets_time_to_level_off(run, write):
    write("cache.py", LARGE_CACHE)
    result = run({"cases": [{"path": "cache.py", "gpu": False}]}).one()
    assert result["status"] == "bounded", result["reason"]


@pytest.mark.index
def test_a_server_that_a_shell_script_starts_and_loads(run, write, tmp_path):
    shutil.copytree(SERVERS, tmp_path, dirs_exist_ok=True)
    write("drive.sh", START_AND_LOAD)
    case = {"name": "api", "command": "sh drive.sh {iterations}", "env": {"HOW": "leak"}, "iterations": 512}
    result = run({"packages": ["uvicorn"], "cases": [case | {"gpu": False}]}).one()
    assert result["leaks"][0]["per_iteration"] == pytest.approx(10_000, rel=0.1), result["reason"]


def test_a_brief_helper_that_builds_a_list_is_no_leak(run, write, tmp_path):
    write("list.c", "#include <stdlib.h>\nint main() { for (int i = 0; i < 2000; i++) malloc(40); }")
    subprocess.run(["gcc", "-w", "-O0", "list.c", "-o", "list"], cwd=tmp_path, check=True)
    write("app.py", "import os\nos.system('./list')\nfor _ in range(300):\n    sum(range(200_000))\n")
    cases = [{"path": "app.py", "gpu": False}, {"name": "alone", "command": "./list; sleep 1", "gpu": False}]
    ran = run({"cases": cases})
    assert ran.one("app")["status"] in PASSING, ran.one("app")["reason"]
    assert ran.one("alone")["status"] == "leak", ran.one("alone")["reason"]


@pytest.mark.parametrize(
    ("turn_us", "work_us", "wait_us", "verdicts"),
    [
        (0, 50_000, 0, PASSING),
        (200, 500_000, 0, PASSING),
        (200, 20_000, 0, ["leak"]),
        (200, 0, 500_000, ["leak"]),
    ],
)
def test_memory_that_is_freed_before_the_main_work_is_no_leak(
    run, write, turn_us, work_us, wait_us, verdicts
):
    write("fills.c", FILLS_AND_FREES)
    case = {"path": "fills.c", "args": [str(turn_us), str(work_us), str(wait_us)], "gpu": False}
    result = run({"cases": [case]}).one()
    assert result["status"] in verdicts, result["reason"]


def test_threads_that_end_one_after_another_hide_no_leak(run, write):
    write("threads.py", UNEVEN_THREADS)
    result = run({"cases": [{"path": "threads.py", "gpu": False}]}).one()
    assert result["status"] == "leak", result["reason"]
    # What the other threads hold at each sample depends on the scheduler, and moves the rate.
    assert result["leaks"][0]["per_iteration"] == pytest.approx(1065, rel=0.25)
