"""The `leakmatrix run` command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from leakmatrix.app import run as running
from leakmatrix.app.notify import notify
from leakmatrix.cli import options
from leakmatrix.cli.console import err, say
from leakmatrix.cli.console import out as console
from leakmatrix.cli.selection import parse_selector
from leakmatrix.decide.advisories import run_warnings
from leakmatrix.decide.outcome import exit_code, new_findings
from leakmatrix.model.backports import StrEnum
from leakmatrix.model.results import Result
from leakmatrix.model.versions import describe
from leakmatrix.render.outputs import PAGE
from leakmatrix.render.terminal import print_run
from leakmatrix.spec.reader import read_matrix
from leakmatrix.store.folder import to_json
from leakmatrix.store.recent import earlier_runs
from leakmatrix.store.retention import prune_runs


class FailOn(StrEnum):
    any = "any"
    new = "new"


def run(
    file: options.File = options.MATRIX,
    engine: options.Engine = options.EngineName.auto,
    out: options.Out = options.REPORTS,
    case: options.Cases = None,
    only: options.Only = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the newest run.")] = False,
    as_json: options.Json = False,
    offline: options.Offline = False,
    frozen: options.Frozen = False,
    upgrade: options.Upgrade = False,
    gpus: Annotated[str | None, typer.Option(help="Indexes or UUIDs, such as 0,2; all; or none.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask fleet.")] = None,
    fail_on: Annotated[FailOn, typer.Option(help="Which findings make the exit code 1.")] = FailOn.any,
    keep: Annotated[int | None, typer.Option(min=1, help="Keep only this many runs.")] = None,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", envvar="LEAKMATRIX_WEBHOOK", help="Post new findings here.")
    ] = None,
) -> None:
    """Measure the matrix, and write results.json and a page."""
    matrix = read_matrix(file)
    settings = running.RunOptions(
        out=out,
        engine=engine.value,
        cases=case or (),
        only=parse_selector(only),
        gpus=gpus,
        scheduler=scheduler,
        resume=resume,
        offline=offline,
        frozen=frozen,
        upgrade=upgrade,
    )
    interrupted = False
    try:
        with _progress() as report:
            done = running.run_matrix(matrix, settings, report)
    except running.Interrupted as stop:
        done, interrupted = stop.run, True
    earlier = earlier_runs(done, out) if webhook or fail_on == "new" or not as_json else []
    if as_json:
        sys.stdout.write(to_json(done))
        for warning in run_warnings(done):
            say(f"Advisory: {warning}", "yellow", err)
    else:
        print_run(done, console, earlier)
    say(f"Page: {out / done.id / PAGE}", console=err if as_json else console)
    if interrupted:
        say("Stopped. Finish the run with --resume.", "yellow", err)
        raise typer.Exit(options.EXIT_INTERRUPTED)
    if webhook and (findings := new_findings(done, earlier)):
        notify(webhook, done, findings, earlier)
    if keep := keep or matrix.keep:
        prune_runs(out, keep)
    raise typer.Exit(exit_code(done, earlier, fail_on.value))


@contextmanager
def _progress() -> Iterator[running.Progress]:
    """Prints a line for each result and, in a terminal, a progress bar."""
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=2
    ) as bar:
        task = bar.add_task("", total=None)

        def report(result: Result, done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            where = f" ({describe(result.cell)})" if result.cell else ""
            say(f"[{done}/{total}] {result.status}: {result.case}{where}", console=err)

        yield report
