"""Today's code opens the files that release 0.1.0 (commit b5a68ac) wrote.

formats/0.1.0/project holds three runs of `run --engine local --upgrade --case decode --case add`, and the
lock file after a `fetch`. widget 2.0, which leaks, was published after the first run. The reports, and the
jobs of the two older runs, were deleted. Nothing else was edited.
"""

import json
import shutil

import pytest

import leakmatrix
from leakmatrix.store.folder import StoredJob
from tests.stacks.supplies import cache, command, compiled_probe, site  # noqa: F401
from tests.store.test_formats import FORMATS, holds

RELEASE = FORMATS / "0.1.0"
RUN_IDS = sorted(folder.name for folder in (RELEASE / "project/reports").iterdir())


@pytest.fixture
def call(command, cache, tmp_path):  # noqa: F811
    """Runs a command in a copy of the project, with an empty cache."""
    shutil.copytree(RELEASE / "project", tmp_path, dirs_exist_ok=True)
    return command


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("run_id", RUN_IDS)
def test_a_run_opens_whole(run_id):
    file = RELEASE / "project/reports" / run_id / "results.json"
    assert holds(leakmatrix.load_run(file).model_dump(mode="json"), json.loads(file.read_text()))


def test_the_jobs_open_whole_with_their_samples():
    stored = [json.loads(file.read_text()) for file in RELEASE.glob("project/reports/*/jobs/*.json")]
    assert sum("samples" in job for job in stored) == 4
    for job in stored:
        assert holds(StoredJob.model_validate(job).model_dump(mode="json"), job)


def test_history_finds_the_run_in_which_the_verdict_changed(call):
    history = json.loads(call("history", "--json").stdout)
    assert history["runs"] == RUN_IDS
    _, latest, timed = history["results"]
    assert [point["status"] for point in latest["points"]] == ["clean", "leak", "leak"]
    assert "widget went from 1.1 to 2.0" in latest["notes"][0]
    assert [point["median_s"] > 0 for point in timed["points"]] == [True] * 3


def test_report_renders_a_run_against_the_one_before(call, tmp_path):
    printed = call("report", RUN_IDS[1]).stdout
    assert "New: decode with widget latest leaks 4.07 KiB of heap" in printed
    for name in ("index.html", "junit.xml", "summary.md", "results.csv"):
        assert "widget.work()" in (tmp_path / "reports" / RUN_IDS[1] / name).read_text()


@pytest.mark.parametrize("sides", [("--from", "widget=1.0", "--to", "widget=latest"), RUN_IDS[:2]])
def test_compare_finds_the_new_leak(call, sides):
    done = call("compare", "--json", "--case", "decode", *sides)
    assert (done.returncode, json.loads(done.stdout)["changes"][0]["kind"]) == (1, "new leak")


def test_frozen_takes_the_locked_wheels_and_checks_the_locked_archive(call, site, cache, tmp_path):  # noqa: F811
    shutil.copytree(RELEASE / "wheels", site.folder / "simple/widget")
    site.publish("3.0")
    target = ["--python", "3.11", "--glibc", "2.36", "--arch", "x86_64"]
    done = call("fetch", "--frozen", *target, env={"UV_DEFAULT_INDEX": site.index})
    assert (done.returncode, done.stdout.split()[:3]) == (0, ["4", "of", "4"]), done
    unpacked = {folder.name for folder in cache.rglob("widget-*.dist-info")}
    assert unpacked == {"widget-1.0.dist-info", "widget-2.0.dist-info"}
    assert (tmp_path / "matrix.lock").read_bytes() == (RELEASE / "project/matrix.lock").read_bytes()
    with (tmp_path / "filters-1.tar.gz").open("ab") as archive:
        archive.write(b"\0")
    assert "wrong checksum" in call("fetch", "--frozen", "--case", "blur", *target).stdout


def test_resume_repeats_nothing(call, tmp_path):
    folder = tmp_path / "reports" / RUN_IDS[-1]
    before, jobs = leakmatrix.load_run(folder), contents(folder / "jobs")
    done = call("run", "--resume", "--engine", "local")
    assert done.returncode == 1, done
    after = leakmatrix.load_run(tmp_path / "reports")
    assert (after.id, after.complete, after.trusted) == (before.id, True, True)
    assert (after.results, after.controls) == (before.results, before.controls)
    assert contents(folder / "jobs") == jobs
