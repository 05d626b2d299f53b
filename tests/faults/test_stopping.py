"""The runner is killed or interrupted, and the run is resumed."""

import os
import signal

import pytest

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.store.runs import load_run
from tests.faults.harness import containers_of, measure, processes_with, wait_for

HELD = """
import os, subprocess, time

def setup():
    if os.path.exists("hold"):
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        time.sleep(600)

def step(state):
    pass
"""


@pytest.fixture
def matrix(write, base, tmp_path):
    """Three quick cases, and then one that stands still, with a child, while the file `hold` exists."""
    write("quick.py", "def step(state): pass")
    write("held.py", HELD)
    write("hold", "")
    common = {"gpu": False, "iterations": 256, "env": {"MARK": str(tmp_path)}}
    cases = [{"name": f"quick{i}", "path": "quick.py"} for i in range(3)] + [{"path": "held.py"}]
    return write("matrix.yaml", base | {"cases": [case | common for case in cases]})


@pytest.fixture
def start(background, engine, tmp_path):
    return lambda: background("leakmatrix", "run", "--engine", engine, env={"MARK": str(tmp_path)})


def in_docker(value):
    return pytest.param("docker", value, marks=pytest.mark.docker)


def jobs(folder):
    """The stored jobs other than self-checks, each with what would change if it were written again."""
    files = [file for file in folder.glob("reports/2*/jobs/*.json") if "self-check" not in file.name]
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def await_the_held_case(runner, engine, folder):
    wait_for(lambda: len(jobs(folder)) == 3)
    if engine == "docker":
        wait_for(lambda: any("sleep 600" in each["Processes"] for each in containers_of(runner.pid)))
    else:
        wait_for(lambda: any("sleep" in line for line in processes_with(f"MARK={folder}")))


def await_no_trace(runner, engine, folder):
    wait_for(lambda: not processes_with(f"MARK={folder}"))
    if engine == "docker":
        wait_for(lambda: all(each["State"] == "created" for each in containers_of(runner.pid)))


def assert_resume_finishes(runner, engine, matrix):
    folder = matrix.parent
    before = jobs(folder)
    (run_folder,) = folder.glob("reports/2*")
    (folder / "hold").unlink()
    run = measure(matrix, engine=engine, resume=True)
    assert (run.id, run.complete) == (run_folder.name, True)
    assert [result.status for result in run.results] == ["clean"] * 4
    assert load_run(folder / "reports/latest") == run
    assert before.items() <= jobs(folder).items()
    assert not list(run_folder.rglob("*.tmp"))
    assert engine == "local" or not containers_of(runner.pid)


@pytest.mark.parametrize(
    ("engine", "moment"),
    [
        *(("local", moment) for moment in ("folder made", "first job stored", "case running")),
        *(in_docker(moment) for moment in ("first job stored", "case running")),
    ],
)
@pytest.mark.slow
def test_kill_9_and_resume(moment, engine, matrix, start, tmp_path):
    runner = start()
    if moment == "case running":
        await_the_held_case(runner, engine, tmp_path)
    else:
        wait_for(lambda: list(tmp_path.glob("reports/2*")) if moment == "folder made" else jobs(tmp_path))
    runner.process.kill()
    runner.wait()
    await_no_trace(runner, engine, tmp_path)
    assert_resume_finishes(runner, engine, matrix)


@pytest.mark.parametrize(
    ("engine", "stop"),
    [("local", signal.SIGINT), ("local", signal.SIGTERM), in_docker(signal.SIGINT)],
)
@pytest.mark.slow
def test_an_interrupted_run_leaves_a_report(stop, engine, matrix, start, tmp_path):
    runner = start()
    await_the_held_case(runner, engine, tmp_path)
    with pytest.raises(LeakmatrixError, match="is still going"):
        measure(matrix, resume=True)
    os.killpg(runner.pid, stop)
    assert runner.wait() == 130
    assert "--resume" in runner.output and "Traceback" not in runner.output
    assert not processes_with(f"MARK={tmp_path}")
    partial = load_run(tmp_path / "reports/latest")
    assert (partial.complete, len(partial.results)) == (False, 3)
    assert "quick2" in (tmp_path / "reports/latest/index.html").read_text()
    assert_resume_finishes(runner, engine, matrix)


def test_resume_keeps_the_selection_and_repeats_what_has_changed(write, journal, tmp_path):
    file = write("matrix.yaml", {"cases": [journal.case(name) for name in "abc"]})
    first = measure(file, cases=["a", "b"])
    write("matrix.yaml", {"cases": [journal.case("a"), journal.case("b", wait=0.01), journal.case("c")]})
    assert measure(file, resume=True).id == first.id
    assert sorted(entry["case"] for entry in journal.starts()) == ["a", "b", "b"]


def test_resume_runs_the_self_checks_that_a_killed_run_still_owed(write, journal, tmp_path):
    file = write("matrix.yaml", {"cases": [journal.case("job")]})
    first = measure(file)
    write(f"reports/{first.id}/results.json", first.model_copy(update={"complete": False}).model_dump_json())
    run = measure(file, resume=True, controls=True)
    assert (run.complete, len(run.controls), len(journal.starts())) == (True, 2, 1)
