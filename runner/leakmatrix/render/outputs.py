"""Writes every report of a run into a folder."""

from collections.abc import Sequence
from pathlib import Path

from leakmatrix.model.files import write_atomic
from leakmatrix.model.results import Run
from leakmatrix.render.junit import render_junit
from leakmatrix.render.markdown import render_markdown
from leakmatrix.render.page import render_page
from leakmatrix.render.spreadsheet import render_csv

PAGE = "index.html"


def write_reports(run: Run, folder: Path, earlier: Sequence[Run] = ()) -> Path:
    """Writes the page and the exports into an existing folder, and returns the page's path."""
    write_atomic(folder / PAGE, render_page(run, earlier))
    write_atomic(folder / "junit.xml", render_junit(run))
    write_atomic(folder / "summary.md", render_markdown(run, earlier))
    write_atomic(folder / "results.csv", render_csv(run))
    return folder / PAGE
