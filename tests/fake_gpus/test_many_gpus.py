"""One host with several GPUs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from leakmatrix.store.runs import load_run
from tests.fake_gpus.library import FakeGpus
from tests.faults.harness import wait_for

DISTURBED = """
import os, time
from pathlib import Path

STATE = Path(os.environ["FAKE_GPUS"])

def setup():
    with open(STATE / os.environ["STATE"], "a") as rounds:
        number = rounds.tell()
        rounds.write(".")
    flag = STATE / ("0." + os.environ["STATE"])
    if number < int(os.environ["ROUNDS"]):
        flag.touch()
        time.sleep(0.5)
        return flag

def step(flag):
    pass

def teardown(flag):
    if flag:
        flag.unlink()
"""


@pytest.fixture
def gpus(tmp_path_factory):
    return lambda *models: FakeGpus(tmp_path_factory.mktemp("gpus"), *models)


@pytest.fixture
def start(background, tmp_path):
    """Starts a run. What it returns waits for the end, and gives the results."""

    def start_run(fake, out="reports", *args):
        script = Path(__file__).with_name("unchecked_run")
        runner = background(script.name, out, *args, env=fake.env | {"PYTHONPATH": str(script.parent)})

        def finish():
            assert runner.wait() == 0, runner.output
            return load_run(tmp_path / out).results

        finish.runner = runner
        return finish

    return start_run


def assert_no_gpu_was_shared(journal):
    for running in journal.moments():
        used = [entry["gpu"] for entry in running if entry["gpu"]]
        assert len(used) == len(set(used))


@pytest.mark.slow
def test_every_gpu_works_and_a_job_without_one_runs_beside_them(gpus, start, write, journal):
    cases = [journal.case(f"job{i}", gpu=True, held=True) for i in range(7)]
    write("matrix.yaml", {"cases": [*cases, journal.case("plain", held=True)]})
    finish = start(gpus("A", "A", "A"))
    at_once = journal.await_starts(4)
    assert sorted(entry["gpu"] for entry in at_once) == ["", "GPU-fake-0", "GPU-fake-1", "GPU-fake-2"]
    journal.release()
    assert [(r.status, r.gpu) for r in finish()] == [("clean", "A")] * 7 + [("clean", None)]
    assert len(journal.starts()) == 8
    assert_no_gpu_was_shared(journal)


def test_two_runs_never_share_a_gpu(gpus, start, write, journal):
    write(
        "matrix.yaml", {"cases": [journal.case("job", gpu=True, held=True, wait=0.5), journal.case("plain")]}
    )
    fake = gpus("A", "A")
    runs = [start(fake, out, "1") for out in ("first", "second")]
    for finish in runs:
        finish.runner.says("plain")  # so both are under way
    journal.await_starts(1, case="job")
    journal.release()
    assert all(result.status == "clean" for finish in runs for result in finish())
    assert [entry["gpu"] for entry in journal.starts(case="job")] == ["GPU-fake-1"] * 2
    assert_no_gpu_was_shared(journal)


@pytest.mark.slow
def test_timing_rounds_run_alone_and_on_one_gpu(gpus, start, write, journal):
    write("v/1/empty", "")
    write("v/2/empty", "")
    timed = journal.case("timed", gpu=True, measure=["timing"], rounds=3)
    others = [journal.case(f"other{i}", gpu=i < 2, needs=[], wait=0.3) for i in range(10)]
    write(
        "matrix.yaml",
        {"axes": {"lib": {"path": "v/{version}", "versions": [1, 2]}}, "cases": [timed, *others]},
    )
    results = start(gpus("A", "A"))()
    assert all(result.timing for result in results[:2])
    assert len(journal.starts(timing=True)) == 6
    assert len({entry["gpu"] for entry in journal.starts(timing=True)}) == 1
    assert all(len(running) == 1 for running in journal.moments() if any(e["timing"] for e in running))


@pytest.mark.slow
def test_each_model_gets_a_result_of_its_own(gpus, start, write):
    case = "import os\nkept = []\ndef step(_):\n    if os.environ['LEAKMATRIX_GPU'] == 'GPU-fake-1':\n"
    write("picky.py", case + "        kept.append(bytearray(4096))\n")
    write("matrix.yaml", {"cases": ["picky.py"]})
    results = start(gpus("A", "B", "A"))()
    assert [(result.gpu, result.status) for result in results] == [("A", "clean"), ("B", "leak")]
    assert results[0].id != results[1].id


def test_rounds_on_a_throttled_gpu_are_discarded(gpus, start, write):
    write("disturbed.py", DISTURBED)
    case = {"path": "disturbed.py", "measure": "timing", "rounds": 4}
    cases = [case | {"name": state, "env": {"STATE": state, "ROUNDS": 1}} for state in ("hot", "capped")]
    write("matrix.yaml", {"cases": cases})
    hot, capped = start(gpus("A"))()
    assert (hot.timing.discarded, len(hot.timing.rounds_s)) == (["round 1: the GPU was throttled by heat"], 3)
    assert capped.timing.discarded == ["round 1: the GPU was throttled by its power cap"]


def test_a_gpu_that_another_process_uses_gives_no_timing(gpus, start, write, journal, tmp_path):
    write("empty.py", "def step(_):\n    pass\n")
    both = {"path": "empty.py", "measure": ["leak", "timing"], "rounds": 3}
    write("matrix.yaml", {"cases": [journal.case("timed", gpu=True, measure=["timing"], rounds=3), both]})
    fake = gpus("A")
    fake.set("GPU-fake-0", "busy")
    results = start(fake)()
    assert [(r.status, r.timing) for r in results] == [("inconclusive", None), ("clean", None)]
    assert all("another process was on the GPU" in result.reason for result in results)
    warning = "1 result passed the leak check but could not be timed."
    assert warning in (tmp_path / "reports/latest/summary.md").read_text()


def test_the_loss_of_the_only_gpu_is_an_error_with_its_remedy(gpus, start, write, journal):
    write("matrix.yaml", {"cases": [journal.case(f"job{i}", gpu=True, held=True) for i in range(8)]})
    fake = gpus("A")
    finish = start(fake)
    first = journal.await_starts(1)[0]["case"]
    journal.release(first)
    finish.runner.says(first)
    journal.await_starts(2)
    fake.set("GPU-fake-0", "lost")
    journal.release()
    for result in finish():
        assert result.status == ("clean" if result.case == first else "error")
        assert result.case == first or ("no longer answers" in result.reason and "--resume" in result.reason)


@pytest.mark.slow
def test_a_lost_gpu_leaves_the_queue_to_the_others(gpus, start, write, journal):
    write("matrix.yaml", {"cases": [journal.case(f"job{i}", gpu=True, held=True) for i in range(12)]})
    fake = gpus("A", "A")
    finish = start(fake)
    doomed = journal.await_starts(1, gpu="GPU-fake-0")[0]["case"]
    journal.await_starts(1, gpu="GPU-fake-1")
    fake.set("GPU-fake-0", "lost")
    journal.release(doomed)
    wait_for(lambda: doomed in finish.runner.output.split())
    journal.release()
    results = finish()
    errors = [result.case for result in results if result.status != "clean"]
    assert doomed in errors
    assert len(errors) <= 4  # those that it had already taken
    assert len(results) == 12


def test_choosing_gpus(gpus):
    script = """
import json, os
from leakmatrix.engines.gpus import choose_gpus
from leakmatrix.model.errors import UsageError

def chosen(option, visible):
    os.environ["CUDA_VISIBLE_DEVICES"] = visible
    try:
        found, why = choose_gpus(option)
    except UsageError as error:
        return str(error)
    return [gpu.index for gpu in found] or why

asked = [("all", "0"), ("2,0,2", "1"), ("GPU-fake-1", ""), (None, "2,-1,0"), (None, "")]
asked += [("none", "0"), ("7", "")]
print(json.dumps([chosen(*each) for each in asked]))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], env=gpus("A", "B", "A").env)
    assert json.loads(printed) == [
        [0, 1, 2],
        [2, 0],
        [1],
        [2],
        "CUDA_VISIBLE_DEVICES selects no GPU.",
        "--gpus selects no GPU.",
        "There is no GPU 7. This host has: 0 (A), 1 (B), 2 (A).",
    ]
