"""The `leakmatrix report` command."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from leakmatrix.cli import options
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.render.outputs import write_reports
from leakmatrix.render.terminal import plain, print_run
from leakmatrix.store.recent import earlier_runs
from leakmatrix.store.runs import find_run, load_run

Stored = Annotated[
    Path | None,
    typer.Argument(metavar="[RUN]", help="A run's folder or results.json. The newest run by default."),
]


def report(run: Stored = None, out: options.Out = options.REPORTS) -> None:
    """Render a stored run again: the page, JUnit XML, Markdown and CSV."""
    if run is not None and not run.exists() and (out / run).exists():
        run = out / run
    file = find_run(run or out).resolve()
    stored = load_run(file)
    earlier = earlier_runs(stored, file.parent.parent)
    try:
        page = write_reports(stored, file.parent, earlier)
    except OSError as error:
        raise LeakmatrixError(
            f"Cannot write the reports in {file.parent} ({error.strerror})",
            "Copy the run to a folder that you can write to, and name the copy.",
        ) from None
    console = Console()
    print_run(stored, console, earlier)
    console.print(plain(f"Page: {page}"), soft_wrap=True)
