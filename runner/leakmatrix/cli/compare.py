"""The `leakmatrix compare` command."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from leakmatrix.cli import console, options
from leakmatrix.cli.selection import parse_selector
from leakmatrix.decide.compare import Comparison, compare_cells, compare_runs
from leakmatrix.decide.differences import Row
from leakmatrix.decide.packages import describe_packages
from leakmatrix.decide.stored import narrow, narrow_each, newest_results, pin, stored_runs
from leakmatrix.model.differences import BETTER, WORSE
from leakmatrix.model.errors import UsageError
from leakmatrix.model.results import Result
from leakmatrix.model.versions import describe
from leakmatrix.render.terminal import plain
from leakmatrix.store.runs import load_run

Runs = Annotated[
    list[Path] | None, typer.Argument(help="Two runs, by folder or id, instead of --from and --to.")
]
From = Annotated[
    list[str] | None, typer.Option("--from", metavar="AXIS=V[,...]", help="The versions in use.")
]
To = Annotated[
    list[str] | None, typer.Option("--to", metavar="AXIS=V[,...]", help="The versions to move to.")
]

_STYLES = dict.fromkeys(WORSE, "bold red") | dict.fromkeys(BETTER, "green") | {"unchanged": "dim"}
_MAX_PACKAGES = 30
"""An upgrade of a framework moves about this many packages. --json has them all."""


def compare(
    runs: Runs = None,
    start: From = None,
    end: To = None,
    out: options.Out = options.REPORTS,
    cases: options.Cases = None,
    only: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """Say what an upgrade changes, and what was checked. Exits 1 if worse, 3 if a side has no result."""
    chosen = parse_selector(only)
    if start and end and not runs:
        sides = parse_selector(start), parse_selector(end)
        run = narrow(newest_results(stored_runs(out)), cases or (), chosen)
        comparison = compare_cells(run, *(pin(run, side) for side in sides))
    elif runs and len(runs) == 2 and not (start or end):
        both = [load_run(path if path.exists() else out / path) for path in runs]
        comparison = compare_runs(*narrow_each(both, cases or (), chosen))
    else:
        raise UsageError("compare needs two sides", "Give --from AXIS=V and --to AXIS=V, or two runs.")
    if as_json:
        print(json.dumps(_document(comparison), indent=2))
    else:
        _show(comparison)
    raise typer.Exit(comparison.exit_code)


def _show(comparison: Comparison) -> None:
    for row in comparison.rows:
        kind, place = row.difference.kind, f" ({describe(row.cell)})" if row.cell else ""
        label = plain(f"{kind:<15}", _STYLES.get(kind, "yellow"))
        console.out.print(label, plain(f"{row.case}{place}: {row.difference.text}"), soft_wrap=True)
    if comparison.packages:
        console.say(f"Packages that differ: {describe_packages(comparison.packages, _MAX_PACKAGES)}.")
    for warning in comparison.warnings:
        console.say(f"Warning: {warning}", "yellow")
    if remedy := comparison.coverage.remedy:
        console.say(remedy)
    console.say(comparison.headline, "bold")


def _document(comparison: Comparison) -> dict[str, Any]:
    return {
        "from": comparison.before,
        "to": comparison.after,
        "headline": comparison.headline,
        "worse": comparison.cases(*WORSE),
        "better": comparison.cases(*BETTER),
        "unmeasured": comparison.cases("unmeasured"),
        "checked": comparison.checked,
        "not_checked": comparison.not_checked,
        "remedy": comparison.coverage.remedy or None,
        "packages": [change._asdict() for change in comparison.packages],
        "changes": [_row(row) for row in comparison.rows],
        "warnings": comparison.warnings,
    }


def _row(row: Row) -> dict[str, Any]:
    interval = row.difference.interval
    return {
        "case": row.case,
        "cell": row.cell,
        "measure": row.difference.measure,
        "kind": row.difference.kind,
        "text": row.difference.text,
        "ratio": row.difference.ratio,
        "interval": interval if interval and math.isfinite(interval[1]) else None,
        "before": _side(row.before),
        "after": _side(row.after),
    }


def _side(result: Result | None) -> dict[str, Any] | None:
    return result.model_dump(include={"id", "cell", "status", "reason", "gpu", "driver"}) if result else None
