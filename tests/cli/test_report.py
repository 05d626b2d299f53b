"""The `report` command."""

import pytest
import typer
from typer.testing import CliRunner

from leakmatrix.cli.report import report
from leakmatrix.model.errors import LeakmatrixError, UsageError
from tests.builders import make_result, make_run, store_run


def invoke(*arguments):
    app = typer.Typer()
    app.command()(report)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def folders(tmp_path):
    statuses = ("clean", "leak", "failed")
    return [store_run(tmp_path, make_run([make_result(status=status)])) for status in statuses]


def test_renders_the_newest_run_by_default(tmp_path, folders):
    outcome = invoke("--out", tmp_path)
    assert outcome.exit_code == 0
    assert outcome.output.endswith(f"Page: {folders[2] / 'index.html'}\n")
    assert [(folder / "junit.xml").exists() for folder in folders] == [False, False, True]


@pytest.mark.parametrize("form", ["{folder}", "{folder}/results.json", "{folder.name}"])
def test_an_older_run_sees_only_the_runs_before_it(tmp_path, folders, form):
    outcome = invoke(form.format(folder=folders[1]), "--out", tmp_path)
    assert "Changes" in outcome.output
    assert "The last 2 runs" in (folders[1] / "index.html").read_text("utf-8")


def test_no_run_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="no stored run"):
        invoke("--out", tmp_path)


def test_a_report_that_cannot_be_written_gives_a_remedy(folders):
    (folders[0] / "index.html").mkdir()
    with pytest.raises(LeakmatrixError, match=r"Cannot write .* Copy the run"):
        invoke(folders[0])
