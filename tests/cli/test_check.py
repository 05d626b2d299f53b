"""`leakmatrix check`, as a user runs it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.stacks.supplies import command, environment, library, rate, site, snapshot, wheel

__all__ = ["command", "site"]

LOOP = """\
import sys, time
import widget

for turn in range(int(sys.argv[-1])):
    widget.work()
    time.sleep(0.001)
"""


@pytest.fixture
def active(tmp_path_factory):
    """Activates an environment that has widget 1.0, which keeps 3000 bytes a call, and no leakmatrix."""
    folder = tmp_path_factory.mktemp("active")
    return {"VIRTUAL_ENV": str(environment(folder / "venv", wheel(folder, "1.0", 3000)))}


def only_result(done):
    (result,) = json.loads(done.stdout)["results"]
    return result


def test_a_script_runs_with_the_users_variables_and_leaves_nothing(cli, write, active, tmp_path):
    write("lib/helper.py", "")
    write("data.txt", "")
    start = "import helper, os\nos.environ['API_TOKEN'], open('data.txt'), open('out.txt', 'w')\n"
    write("scripts/my loop.py", start + LOOP)
    env = active | {"API_TOKEN": "s3cret-value", "PYTHONPATH": f"lib:{os.environ.get('PYTHONPATH', '')}"}
    before = snapshot(tmp_path) | snapshot(Path(active["VIRTUAL_ENV"]))
    done = cli("check", "scripts/my loop.py", "--json", "--fast", "--", "--help", "1500", env=env)
    assert done.returncode == 1 and rate(only_result(done)) == pytest.approx(3000, rel=0.1)
    assert snapshot(tmp_path) | snapshot(Path(active["VIRTUAL_ENV"])) == before


def test_the_command_that_it_prints_tries_other_versions(command, write, site, tmp_path_factory):
    folder, loads = tmp_path_factory.mktemp("native"), "import ctypes, os\n"
    loads += "work = ctypes.CDLL(os.path.dirname(__file__) + '/libwork.so').work\n"
    published = {}
    for version, leak in (("0.9", 0), ("1.0", 3000), ("1.1", 0)):
        binary = (library(folder / version, leak) / "lib/libwork.so").read_bytes()
        published[version] = site.publish(
            version, files={"widget/__init__.py": loads, "widget/libwork.so": binary}
        )
    env = {"VIRTUAL_ENV": str(environment(folder / "venv", published["1.0"])), "UV_DEFAULT_INDEX": site.index}
    write("case.py", "import widget\n\n\ndef step(state):\n    widget.work()\n")
    done = command("check", "case.py", env=env)
    assert done.returncode == 1 and done.stdout.startswith("leak: ") and "widget 1.0" in done.stdout
    _, name, *words = shlex.split(done.stdout.splitlines()[-1])
    results = json.loads(command(name, "--json", *words, env=env).stdout)["results"]
    assert {r["cell"]["widget"]: r["status"] for r in results} == {
        "0.9": "clean",
        "1.0": "leak",
        "1.1": "clean",
    }


def test_a_source_file_is_built(command, write):
    write("tidy.c", "#include <stdlib.h>\n#include <leakmatrix.h>\nvoid step(void *s) { free(malloc(9)); }\n")
    done = command("check", "tidy.c")
    assert done.returncode == 0 and done.stdout.startswith("clean: ")


def test_a_source_file_gets_the_installed_toolkit_and_flags(command, write, tmp_path_factory):
    toolkit = library(tmp_path_factory.mktemp("toolkit"), 3000)
    write("calls.cpp", "#include <work.h>\n#include <leakmatrix.h>\nvoid step(void *) { CALL(); }\n")
    done = command("check", "--json", "--flags", "-DCALL=work", "calls.cpp", env={"CUDA_HOME": str(toolkit)})
    assert rate(only_result(done)) == pytest.approx(3000, rel=0.1)


def test_a_failure_shows_the_programs_output(command, active):
    done = command("check", "--", "python", "-c", "import absent", env=active)
    assert done.returncode == 1 and "| ModuleNotFoundError" in done.stdout and "failed: " in done.stdout


def test_an_endless_program_is_judged_after_seconds(command, write, active):
    write("loop.py", LOOP)
    done = command("check", "--json", "--seconds", "4s", "--", "python3", "loop.py", 10**9, env=active)
    assert rate(only_result(done)) == pytest.approx(3000, rel=0.1)


def test_ctrl_c_ends_the_program_too(tmp_path, tmp_path_factory):
    note = tmp_path_factory.mktemp("note") / "pid"
    program = ["sh", "-c", f"echo $$ > {note}; exec sleep 600"]
    words = [sys.executable, "-m", "leakmatrix", "check", "--", *program]
    with subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (note.exists() and note.read_text()):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130 and "--seconds" in errors and "Traceback" not in errors
    assert not os.path.exists(f"/proc/{note.read_text().strip()}")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["lop.py"], "lop.py does not exist. Did you mean loop.py?"),
        (["--", "no-such-program"], "neither a file nor a program"),
        (["--", "python3 loop.py"], "sh -c"),
        (["notes.txt"], "not something that can be run"),
        (["--seconds", "soon", "loop.py"], "like 30, 90s or 5min"),
        (["--flags", "-O2", "loop.py"], "is not compiled"),
        (["--try", "widgte", "loop.py"], "Did you mean widget?"),
        (["--try", "widget=new", "loop.py"], "--try widget=1.0,2.0"),
    ],
)
def test_refusals(command, write, active, words, message):
    write("loop.py", LOOP)
    write("notes.txt", "")
    done = command("check", *words, env=active)
    assert done.returncode == 2 and message in done.stderr
