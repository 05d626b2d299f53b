"""Whatever a case writes, the user's own files stay as they were."""

import os
import subprocess
from pathlib import Path

import pytest

from leakmatrix.probe.cell import workdir
from leakmatrix.probe.cell.workdir import Workdir
from leakmatrix.probe.cell.workdir_plan import MAX_FILE_SIZE, ROOT_BUDGET
from tests.faults.harness import ENGINES

FILES = {
    "project/notes.txt": "mine",
    "project/data/a.csv": "1",
    "project/cases/state.txt": "0",
    "project/cases/out/deep/old.txt": "old",
    "beside/table.txt": "table",
}
WRITER = """
from pathlib import Path

HERE = Path(__file__).resolve().parent
kept = []

def setup():
    assert Path("state.txt").read_text() == "0" and not Path("out/new.txt").exists()
    assert Path("../data/a.csv").read_text() == "1"
    for path in ("state.txt", "out/new.txt", "out/deep/old.txt", "../notes.txt", HERE / "x", HERE / "../y"):
        with open(path, "a") as file:
            file.write("!")
    Path("../data/a.csv").unlink()

def step(state):
    kept.append(bytearray(4096))
"""
CMAKE = """cmake_minimum_required(VERSION 3.10)
project(app C)
file(WRITE ${CMAKE_SOURCE_DIR}/made/note.txt made)
add_executable(app app.c)
"""


def contents(folder):
    return {
        path: path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if not {"reports", "matrix.lock"} & set(path.parts)  # The runner writes these.
    }


def large_file(path):
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.truncate(path, MAX_FILE_SIZE + 1)
    os.utime(path, (1, 1))


def shell(work, command):
    return subprocess.run(
        command, shell=True, cwd=work.cwd, check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def project(write, tmp_path):
    for name, text in FILES.items():
        write(name, text)
    return tmp_path / "project"


@pytest.fixture
def enter(project, tmp_path_factory):
    def enter_project(scratch=None):
        scratch = scratch or tmp_path_factory.mktemp("scratch")
        return Workdir(str(project), str(project / "cases"), str(scratch), 8 << 30, in_container=False)

    return enter_project


@pytest.mark.parametrize("engine", ENGINES)
def test_writes_succeed_and_are_thrown_away(project, write, run, engine, base):
    write("project/cases/writer.py", WRITER)
    write("project/app/CMakeLists.txt", CMAKE)
    write("project/app/app.c", '#include <stdio.h>\nint main() { return !fopen("made/note.txt", "r"); }')
    if engine == "docker":
        write("project/app/made/note.txt", "made")
    cases = [
        {"path": "cases/writer.py", "iterations": 256},
        {"name": "again", "command": "test ! -e data/b && echo {iterations} | tee data/b >> notes.txt"},
        {"path": "app" if engine == "local" else "app/app.c"},  # The tests' image has no CMake.
    ]
    write("project/matrix.yaml", base | {"cases": [{"gpu": False, "seconds": 1} | case for case in cases]})
    before = contents(project.parent)
    ran = run(None, "-f", "project/matrix.yaml", engine=engine)
    assert ran.one("writer")["leaks"][0]["python_line"].startswith("writer.py:16: kept.append")
    assert not [result["reason"] for result in ran.results if result["status"] in ("failed", "error")]
    assert contents(project.parent) == before


@pytest.mark.parametrize("engine", ENGINES)
def test_a_large_file_is_never_changed_silently(tmp_path, run, engine, base):
    large_file(tmp_path / "model.bin")
    large_file(tmp_path / "video.bin")
    cases = [
        {"name": "reads", "command": "head -c 1 video.bin > first.bin", "gpu": False},
        {"name": "writes", "command": "echo more >> model.bin", "gpu": False},
    ]
    reads, writes = map(run(base | {"cases": cases}, engine=engine).one, ["reads", "writes"])
    assert reads["status"] not in ("failed", "error")
    if engine == "docker":
        assert writes["status"] == "failed" and "Read-only file system" in writes["reason"]
    else:
        assert writes["status"] == "error" and "Your own model.bin changed" in writes["reason"]


def test_each_process_starts_from_the_original_files(project, enter):
    (project / "cases/absolute").symlink_to(project / "notes.txt")
    (project / "cases/outside").symlink_to(project.parent / "beside")
    (project / "cases/up").symlink_to(project.parent)
    before, work = contents(project.parent), enter()
    listing = "find .. -type f | sort | xargs tail; cat ../../beside/table.txt outside/table.txt"
    first = shell(work, listing)
    shell(work, "for f in state.txt absolute outside/table.txt ../../beside/table.txt; do echo > $f; done")
    shell(work, "mv out ../gone; mkdir -p out/a; touch out/a/b; chmod 0 out/a; rm -r ../data; touch ../data")
    work.reset()
    assert shell(work, listing) == first and "tabletable" in first
    assert contents(project.parent) == before


def test_what_is_large_or_belongs_to_a_tool_is_linked(project, write, enter):
    large_file(project / "models/net.onnx")
    tools = ["env/pyvenv.cfg", ".git/HEAD", "reports/20261225T060000.000001Z/results.json", "tmp/mine/x"]
    for name in tools:
        write(f"project/{name}", "")
    copy = Path(enter(project / "tmp/mine").cwd).parent
    assert all((copy / name).parent.is_symlink() for name in tools)
    assert (copy / "models/net.onnx").is_symlink() and not (copy / "models").is_symlink()


def test_a_change_in_a_linked_folder_is_reported(project, write, enter, monkeypatch):
    monkeypatch.setattr(workdir, "ROOT_BUDGET", ROOT_BUDGET._replace(entries=10))
    for number in range(20):
        write(f"project/images/{number}/0.png", "")
    for path in project.rglob("*"):
        os.utime(path, (1, 1))
    work = enter()
    shell(work, "cat ../images/*/*; echo > out/deep/old.txt")
    assert work.changed_originals() == []
    shell(work, "echo > ../images/3/0.png; echo > ../images/4/1.png; rm ../images/5/0.png")
    assert work.changed_originals() == ["images/3/0.png", "images/4/1.png", "images/5"]


def test_paths_are_shown_as_the_users_own(project, enter):
    work = enter()
    assert work.as_original(f'File "{work.cwd}/a.py"') == f'File "{project}/cases/a.py"'
