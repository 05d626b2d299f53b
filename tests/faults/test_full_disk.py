"""The disk that holds the reports fills up."""

import os
import subprocess
from contextlib import suppress

import pytest

from leakmatrix.decide.outcome import exit_code
from leakmatrix.store.runs import load_run
from tests.faults.harness import measure


@pytest.fixture
def disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while ballast.write(bytes(4096)):
            pass


@pytest.fixture
def matrix(write, journal):
    return write("matrix.yaml", {"cases": [journal.case(f"job{i}") for i in range(4)]})


@pytest.mark.slow
def test_a_disk_that_stays_full_fails_the_run_and_keeps_what_it_had(disk, matrix, journal, caplog):
    run = measure(matrix, lambda *_: fill(disk), out=disk)
    assert [result.status for result in run.results] == ["clean"] * 4
    assert exit_code(run) == 3
    assert "No space left on device. Free space, then use --resume." in caplog.text
    stored = load_run(disk)
    assert (stored.complete, len(stored.results)) == (False, 1)
    os.unlink(disk / "ballast")
    assert measure(matrix, out=disk, resume=True).complete
    assert len(journal.starts(case=stored.results[0].case)) == 1


def test_results_wait_for_room(disk, matrix, journal):
    def fill_for_a_while(result, done, total):
        if done < total:
            fill(disk)
        else:
            os.unlink(disk / "ballast")

    run = measure(matrix, fill_for_a_while, out=disk)
    assert run.complete and load_run(disk) == run
    measure(matrix, out=disk, resume=True)
    assert len(journal.starts()) == 4


def test_a_disk_that_is_full_from_the_start_is_refused_before_any_job(disk, matrix, journal, background):
    fill(disk)
    runner = background("leakmatrix", "run", "--engine", "local", "--out", disk)
    assert runner.wait() == 3
    assert "No space left on device" in runner.output and "Traceback" not in runner.output
    assert not journal.starts()
