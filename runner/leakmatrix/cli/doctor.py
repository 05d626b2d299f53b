"""The `leakmatrix doctor` command."""

import json
from dataclasses import asdict

import typer

from leakmatrix.cli import options
from leakmatrix.cli.checks import run_checks
from leakmatrix.cli.console import say

_STYLES = {"ok": "green", "warning": "yellow", "problem": "red"}


def doctor(
    file: options.File = options.MATRIX,
    engine: options.Engine = options.EngineName.auto,
    as_json: options.Json = False,
) -> None:
    """Check this host, and say how to fix what is missing. Nothing is downloaded."""
    checks = run_checks(file, engine.value)
    codes = [check.exit_code for check in checks if check.exit_code]
    if as_json:
        listed = [{key: v for key, v in asdict(check).items() if key != "exit_code"} for check in checks]
        print(json.dumps({"ok": not codes, "checks": listed}))
    else:
        for check in checks:
            say(f"{check.status:8} {check.name:9} {check.detail}", _STYLES[check.status])
            if check.remedy:
                say(f"{'':18} {check.remedy}")
    raise typer.Exit(min(codes, default=0))
