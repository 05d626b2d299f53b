"""Stored runs: each released format, a newer one, and damaged ones. formats/N is a real run of format N."""

import json
import shutil
from pathlib import Path

import pytest

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.results import FORMAT
from leakmatrix.render.outputs import PAGE, write_reports
from leakmatrix.store.folder import StoredJob
from leakmatrix.store.runs import RESULTS, load_run, load_runs
from tests.faults.harness import journal, measure  # noqa: F401

FORMATS = Path(__file__).with_name("formats")
DAMAGE = {
    "empty": lambda text: "",
    "cut off": lambda text: text[: len(text) // 2],
    "zeros": lambda text: "\0" * len(text),
    "another shape": lambda text: '{"format": 1, "results": 7}',
}


def copy_of(number, out, name=None):
    (folder,) = (FORMATS / str(number)).iterdir()
    return shutil.copytree(folder, out / (name or folder.name))


def holds(read, stored):
    """Whether nothing of what was stored is missing or changed. Later releases may add fields."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_each_format_opens_whole(number, tmp_path):
    folder = copy_of(number, tmp_path)
    run = load_run(tmp_path)
    assert [result.status for result in run.results] == ["clean", "leak", "failed", "skipped"]
    assert holds(run.model_dump(mode="json"), json.loads((folder / RESULTS).read_text()))
    files = list(folder.glob("jobs/*.json"))
    assert len(files) == 5
    for file in files:
        job = StoredJob.model_validate_json(file.read_text())
        assert holds(job.model_dump(mode="json"), json.loads(file.read_text()))
    write_reports(run, folder, [])
    assert "decode.py:8" in (folder / PAGE).read_text()


def test_a_newer_format_is_refused_and_left_as_it_is(write, tmp_path):
    file = copy_of(FORMAT, tmp_path / "reports") / RESULTS
    newer = json.dumps({"format": FORMAT + 1, "results": "of another shape"})
    file.write_text(newer)
    matrix = write("matrix.yaml", {"cases": [{"command": "true", "gpu": False}]})
    for attempt in (lambda: load_run(file), lambda: measure(matrix, resume=True)):
        with pytest.raises(LeakmatrixError, match=f"has format {FORMAT + 1}.*Upgrade leakmatrix"):
            attempt()
    assert file.read_text() == newer


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_run_is_left_out_of_history(damage, tmp_path, caplog):
    names = [f"2025010{day}T000000.000Z" for day in (1, 2, 3)]
    file = [copy_of(FORMAT, tmp_path, name) for name in names][1] / RESULTS
    file.write_text(DAMAGE[damage](file.read_text()))
    assert len(load_runs(tmp_path)) == 2
    assert f"{file} is damaged" in caplog.text


@pytest.mark.parametrize("damage", DAMAGE)
def test_resume_rebuilds_a_damaged_run_from_its_jobs(damage, write, journal, tmp_path):  # noqa: F811
    older = copy_of(FORMAT, tmp_path / "reports", "20250101T000000.000Z") / RESULTS
    matrix = write("matrix.yaml", {"cases": [journal.case("kept"), journal.case("spoilt")]})
    first = measure(matrix)
    folder = tmp_path / "reports" / first.id
    for file in (older, folder / RESULTS, folder / "jobs" / f"{first.results[1].id}.json"):
        file.write_text(DAMAGE[damage](file.read_text()))
    run = measure(matrix, resume=True)
    assert (run.id, run.started, run.complete, run.results[0]) == (
        first.id,
        first.started,
        True,
        first.results[0],
    )
    assert load_run(folder) == run
    assert sorted(entry["case"] for entry in journal.starts()) == ["kept", "spoilt", "spoilt"]
