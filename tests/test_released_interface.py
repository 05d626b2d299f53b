"""The commands, flags and public names of release 0.1.0. Later releases may only add to them."""

import importlib

import pytest
import typer

import leakmatrix
from leakmatrix.cli import COMMANDS

RELEASED_FLAGS = {
    "run": "--file -f --engine --out --case --only --resume --json --offline --frozen --upgrade "
    "--gpus --scheduler --fail-on --keep --webhook",
    "plan": "--file -f --engine --case --only --json",
    "init": "--file -f",
    "doctor": "--file -f --engine --json",
    "report": "--out",
    "compare": "--from --to --out --case --only --json",
    "recommend": "--from --out --case --only --json",
    "bisect": "--case --published --find --file -f --only --engine --out --offline --json",
    "history": "--out --case --only --json",
    "repro": "--file -f --engine --out --only --to --whole --offline --json",
    "fetch": "--file -f --engine --case --only --frozen --upgrade --python --glibc --arch --cupti --json",
    "build": "--file -f --engine --case --only --tag -t --dockerfile --context --json --offline "
    "--frozen --upgrade",
    "prune": "--engine --all --dry-run --json",
    "schema": "",
    "worker": "--gpus --cpu-workers --name --listen",
}
RELEASED_NAMES = (
    "Comparison LeakmatrixError Result Run RunOptions UsageError compare compare_runs load_run "
    "make_plan read_matrix run_matrix"
)


@pytest.mark.parametrize("name", RELEASED_FLAGS)
def test_a_released_command_keeps_its_flags(name):
    assert name in COMMANDS
    app = typer.Typer(add_completion=False)
    app.command()(getattr(importlib.import_module(f"leakmatrix.cli.{name}"), name))
    flags = {flag for parameter in typer.main.get_command(app).params for flag in parameter.opts}
    assert set(RELEASED_FLAGS[name].split()) <= flags


@pytest.mark.parametrize("name", RELEASED_NAMES.split())
def test_a_released_name_is_still_exported(name):
    assert name in leakmatrix.__all__ and callable(getattr(leakmatrix, name))
