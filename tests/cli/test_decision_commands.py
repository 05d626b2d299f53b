"""compare, recommend and history, on stored runs."""

import json
import shlex

import pytest
import typer
from typer.testing import CliRunner

from leakmatrix.cli.compare import compare
from leakmatrix.cli.history import history
from leakmatrix.cli.recommend import recommend
from leakmatrix.model.errors import LeakmatrixError
from tests.builders import make_result, make_run, make_timing, store_run

app = typer.Typer()
for command in (compare, recommend, history):
    app.command()(command)

NASTY = "[bold]\x1b[2J[/oops]"


def results(*statuses, case="decode"):
    return [
        make_result(case, {"mylib": f"1.{n}"}, status, timing=make_timing(seed=n))
        for n, status in enumerate(statuses, 9)
    ]


@pytest.fixture
def invoke(tmp_path):
    store_run(tmp_path, make_run(results("clean", "clean", "clean"), day=1))
    store_run(
        tmp_path, make_run(results("clean", "leak", "clean") + results(*["clean"] * 3, case=NASTY), day=2)
    )
    return lambda text: CliRunner().invoke(app, [*shlex.split(text), "--out", str(tmp_path)])


def test_compare_exits_1_for_an_upgrade_that_leaks_and_0_for_its_fix(invoke):
    worse = invoke("compare --from mylib=1.9 --to mylib=1.10 --json")
    document = json.loads(worse.stdout)
    assert (worse.exit_code, document["worse"], document["changes"][0]["kind"]) == (1, ["decode"], "new leak")
    assert document["changes"][1]["interval"][0] < 1 < document["changes"][1]["interval"][1]
    better = invoke("compare --from mylib=1.10 --to mylib=1.11")
    assert better.exit_code == 0
    assert better.stdout.endswith(
        "From mylib 1.10 to mylib 1.11, there is no regression in leaks or timing; decode gets better. "
        "Not checked: memory and output.\n"
    )
    assert "`measure: [leak, timing, memory, output]`" in better.stdout
    assert (list(document["checked"]), list(document["not_checked"])) == (
        ["leak", "timing"],
        ["memory", "output"],
    )
    assert [change["measure"] for change in document["changes"][:2]] == ["leak", "timing"]
    assert "[bold]" in better.stdout
    assert "\x1b[2J" not in better.stdout


def test_compare_takes_two_runs_by_id_or_folder(invoke, tmp_path):
    assert invoke("compare 20260101T020000Z latest").exit_code == 1
    assert invoke(f"compare {tmp_path}/20260101T020000Z latest --only mylib=1.11").exit_code == 0


def test_recommend(invoke):
    assert json.loads(invoke("recommend --json").stdout)["recommended"] == [{"mylib": "1.11"}]
    assert json.loads(invoke("recommend --json --only 'mylib<1.11'").stdout)["recommended"] == [
        {"mylib": "1.9"}
    ]
    assert (
        invoke("recommend --from mylib=1.10").stdout
        == "From mylib 1.10, move to mylib 1.11: that fixes decode.\n"
    )


def test_history(invoke):
    lines = invoke("history").stdout.splitlines()
    assert lines[0] == "decode with mylib 1.10  .L"
    assert lines[1].startswith("  Has leaked since 2026-01-02.")
    assert lines[-1] == "2 runs from 2026-01-01 to 2026-01-02. Not shown: 5 results with no finding."
    (entry,) = json.loads(invoke("history --json --case decode --only mylib=1.10").stdout)["results"]
    assert [point["rate"] for point in entry["points"]] == [0, 4096]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("compare --from mylib=1.9", 2),
        ("compare latest", 2),
        ("compare latest nowhere", 2),
        ("compare --from yourlib=1 --to yourlib=2", 2),
        ("compare --from mylib=1 --to mylib=1.9", 2),
        ("compare --from mylib=1.9 --to mylib=2.0", 3),
        ("recommend --case encode", 2),
        ("history --only yourlib=1", 2),
    ],
)
def test_a_wrong_question_is_an_error_with_a_remedy(invoke, text, code):
    error = invoke(text).exception
    assert isinstance(error, LeakmatrixError)
    assert (error.exit_code, bool(error.remedy)) == (code, True)


def test_an_empty_folder_has_measured_nothing(tmp_path):
    assert CliRunner().invoke(app, ["recommend", "--out", str(tmp_path)]).exception.exit_code == 3
