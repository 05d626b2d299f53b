"""The script agent counts the turns of every form of loop, also on the Pythons in LEAKMATRIX_TEST_PYTHONS."""

import json
import os
import subprocess
import sys

import pytest

from leakmatrix.probe import kit
from leakmatrix.probe.cell.counters import SharedCounters
from leakmatrix.stacks.cache import Cache

PYTHONS = [sys.executable, *filter(None, os.environ.get("LEAKMATRIX_TEST_PYTHONS", "").split(os.pathsep))]

# Each loop that is marked `# turns` makes 64, and no other loop may be left to judge.
SCRIPT = """
import asyncio, contextlib, threading, time
def numbers():
    yield from range(64)
for i in range(64):  # turns
    x = i
for i in range(64): x = [j for j in range(3)]  # turns
for i in (n for n in numbers()):  # turns
    with contextlib.suppress(KeyError):
        {}[i]
for i in range(64):  # turns
    try:
        1 / (i % 2)
    except ZeroDivisionError:
        continue
    for j in range(40):
        x = j
n = 0
while n < 64:  # turns
    n += 1
    if n % 3:
        continue
n = 0
while True:  # turns
    x = dict(
        a=n,
    )
    n += 1
    if n == 64:
        break
for epoch in range(4):
    for batch in range(16):  # turns
        x = batch
def handler(item):  # turns
    return item
list(map(handler, range(64)))
def work():
    for i in range(64):  # turns
        x = i
thread = threading.Thread(target=work)
thread.start()
thread.join()
async def main():
    for i in range(64):  # turns
        await asyncio.sleep(0)
        await asyncio.gather()
asyncio.new_event_loop().run_until_complete(main())
for _ in range(64):
    time.sleep(0)
"""


def watched(python, folder, *arguments, path=()):
    probe = kit.probe_folder(Cache())
    (folder / "logs").mkdir()
    counters = SharedCounters(str(folder / "counters"), 0)
    env = os.environ | {
        "LD_PRELOAD": str(probe / "libleakmatrix.so"),
        "LEAKMATRIX_COUNTERS": counters.path,
        "LEAKMATRIX_SCRIPT_LOGS": str(folder / "logs"),
        "LEAKMATRIX_OWN_CODE": str(folder),
        "PYTHONPATH": os.pathsep.join([str(probe / "agent/boot"), *map(str, path)]),
    }
    command = [python, "-B", *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    lines, turns = {}, {}
    for log in (folder / "logs").glob("*.log"):
        for kind, fields in map(json.loads, log.read_text().splitlines()):
            if kind == "marker":
                lines[fields["marker"]] = fields["line"]
            elif kind == "sample":
                turns[lines[fields["marker"]]] = fields["turns"]
            elif kind == "nested":
                turns.pop(lines.get(fields["marker"]), None)
    return done.stdout, {line: count for line, count in turns.items() if count >= 16}


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("how", [["app.py"], ["-c", SCRIPT]], ids=["file", "-c"])
def test_each_form_of_loop_is_counted_once_a_turn(python, how, write, tmp_path):
    write("app.py", SCRIPT)
    expected = [number for number, line in enumerate(SCRIPT.split("\n"), 1) if line.endswith("# turns")]
    assert watched(python, tmp_path, *how)[1] == pytest.approx(dict.fromkeys(expected, 64), abs=4)


@pytest.mark.parametrize("python", PYTHONS)
def test_the_script_sees_its_own_path_modules_and_sitecustomize(python, write, tmp_path):
    write("queue.py", "NAME = 'mine'\n")
    write("site/sitecustomize.py", "NAME = 'theirs'\n")
    report = "print(sitecustomize.NAME, queue.NAME, [p for p in sys.path if 'boot' in p])"
    write("app.py", f"import queue, sitecustomize, sys\n{report}\n")
    assert watched(python, tmp_path, "app.py", path=[tmp_path / "site"])[0] == "theirs mine []\n"
