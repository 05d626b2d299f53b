"""The `leakmatrix build` command."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from leakmatrix.app.images.cells import jobs_by_cell, tags
from leakmatrix.app.images.image import build_image, context_for
from leakmatrix.app.images.recipe import preamble, recipe_for
from leakmatrix.app.open_host import open_host
from leakmatrix.cli import options
from leakmatrix.cli.console import err, say
from leakmatrix.cli.selection import parse_selector
from leakmatrix.engines.docker.engine import DockerEngine
from leakmatrix.execute.host import Host
from leakmatrix.execute.options import RunOptions
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError, UsageError
from leakmatrix.model.redact import redact
from leakmatrix.model.versions import describe
from leakmatrix.plan.jobs import Job
from leakmatrix.spec.reader import read_matrix
from leakmatrix.stacks.folders import require_empty


def build(
    file: options.File = options.MATRIX,
    engine: options.Engine = options.EngineName.auto,
    case: options.Cases = None,
    only: options.Only = None,
    tag: Annotated[
        str | None, typer.Option("--tag", "-t", help="A repository, or a name such as cells:cuda{cuda}.")
    ] = None,
    dockerfile: Annotated[bool, typer.Option("--dockerfile", help="Print the Dockerfile instead.")] = False,
    context: Annotated[
        Path | None, typer.Option(help="Write one cell's Dockerfile and files to this new folder instead.")
    ] = None,
    as_json: options.Json = False,
    offline: options.Offline = False,
    frozen: options.Frozen = False,
    upgrade: options.Upgrade = False,
) -> None:
    """Build a self-contained image for each cell, or print its Dockerfile."""
    builds_images = not (dockerfile or context)
    if builds_images and engine == options.EngineName.local:
        raise UsageError("Only Docker can build an image", "Leave out --engine, or use --dockerfile.")
    matrix = read_matrix(file)
    cells = jobs_by_cell(matrix, case or (), parse_selector(only))
    names = tags([jobs[0] for jobs in cells], tag)
    if context:
        require_empty(context)
        if len(cells) != 1:
            raise UsageError(f"--context takes one cell, not {len(cells)}", "Choose one with --only.")
    settings = RunOptions(
        engine="docker" if builds_images else engine.value, offline=offline, frozen=frozen, upgrade=upgrade
    )
    entries = []
    with open_host(matrix.file, [jobs[0] for jobs in cells], settings) as host:
        for jobs, name in zip(cells, names, strict=True):
            entries.append(
                {"cell": jobs[0].cell} | _build_cell(host, jobs, name if builds_images else None, context)
            )
            if not as_json:
                _show(entries[-1], dockerfile)
    if as_json:
        print(json.dumps({"images": entries}))
    statuses = {entry["status"] for entry in entries}
    raise typer.Exit(LeakmatrixError.exit_code if "error" in statuses or statuses <= {"skipped"} else 0)


def _build_cell(host: Host, jobs: Sequence[Job], tag: str | None, folder: Path | None) -> dict[str, Any]:
    try:
        recipe = recipe_for(host, jobs)
        if tag and isinstance(host.engine, DockerEngine):
            return {"status": "built", "tag": tag, "id": build_image(host.engine, recipe, tag)}
        start, context = preamble(host, recipe), context_for(recipe.prepared)
        if folder:
            context.write(folder, start)
        return {"status": "described", "dockerfile": start + context.instructions}
    except UsageError:
        raise
    except LeakmatrixError as error:
        status = "skipped" if isinstance(error, NotApplicableError) else "error"
        return {"status": status, "reason": redact(str(error))}


def _show(entry: dict[str, Any], dockerfile: bool) -> None:
    where = describe(entry["cell"]) or "no axes"
    if "reason" in entry:
        say(f"{entry['status']}: {where}: {entry['reason']}", console=err)
    elif "tag" in entry:
        say(entry["tag"])
    elif dockerfile:
        print(f"# The cell: {where}\n{entry['dockerfile']}")
