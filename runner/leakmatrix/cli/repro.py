"""The `leakmatrix repro` command."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from leakmatrix.app.open_host import open_host
from leakmatrix.app.repro.bundle import write_bundle
from leakmatrix.app.repro.subject import find_subject
from leakmatrix.cli import options
from leakmatrix.cli.console import say
from leakmatrix.cli.selection import parse_selector
from leakmatrix.execute.options import RunOptions
from leakmatrix.model.units import size
from leakmatrix.spec.reader import read_matrix
from leakmatrix.stacks.folders import require_empty, walk
from leakmatrix.stacks.lock import lock_path


def repro(
    case: Annotated[str, typer.Argument(help="The case's name.")],
    file: options.File = options.MATRIX,
    engine: options.Engine = options.EngineName.auto,
    out: options.Out = options.REPORTS,
    only: options.Only = None,
    to: Annotated[Path | None, typer.Option(help="The new folder; repro-CASE-… unless given.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="Copy every component into the bundle.")] = False,
    offline: options.Offline = False,
    as_json: options.Json = False,
) -> None:
    """Write a bundle that reproduces a stored result without leakmatrix."""
    matrix = read_matrix(file)
    subject = find_subject(matrix, case, parse_selector(only), out)
    folder = to or Path(f"repro-{subject.job.id(None)}")
    require_empty(folder)
    as_measured = engine == options.EngineName.auto and subject.run.engine == "local"
    settings = RunOptions(engine="local" if as_measured else engine.value, offline=offline, write_lock=False)
    private = {matrix.file.resolve(), lock_path(matrix.file).resolve()}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (
        open_host(matrix.file, [subject.job], settings) as host,
        tempfile.TemporaryDirectory(dir=folder.parent, prefix=".repro-") as scratch,
    ):
        write_bundle(host, subject, Path(scratch, "bundle"), private, whole=whole)
        Path(scratch, "bundle").replace(folder)
    total = sum(path.lstat().st_size for path in walk(folder))
    if as_json:
        print(json.dumps({"folder": str(folder), "bytes": total, "cell": subject.job.cell}))
    else:
        say(f"Wrote {folder} ({size(total)}). Read its README.md, and look through it before you send it.")
