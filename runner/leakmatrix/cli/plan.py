"""The `leakmatrix plan` command."""

import json
from collections import Counter, defaultdict

from leakmatrix.app.advisories import held_in
from leakmatrix.cli import options
from leakmatrix.cli.console import say
from leakmatrix.cli.selection import parse_selector
from leakmatrix.decide.advisories import warnings_for
from leakmatrix.decide.phrases import count
from leakmatrix.engines.gpus import choose_gpus
from leakmatrix.execute.host import static_skip_reason
from leakmatrix.model.versions import describe
from leakmatrix.plan.jobs import make_plan
from leakmatrix.spec.reader import read_matrix
from leakmatrix.stacks.overrides import overridden_pins


def plan(
    file: options.File = options.MATRIX,
    engine: options.Engine = options.EngineName.auto,
    case: options.Cases = None,
    only: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """List the cells and the jobs, and why any is left out. Nothing is downloaded."""
    planned = make_plan(read_matrix(file), case or (), parse_selector(only))
    gpus, no_gpu = choose_gpus(None)
    jobs = [(job, static_skip_reason(job, gpus, no_gpu, engine.value)) for job in planned.jobs]
    overridden = overridden_pins(planned.jobs)
    advisories = warnings_for(held_in(planned))
    if as_json:
        listing = {
            "cells": planned.cells,
            "left_out": [{"cell": cell, "reason": reason} for cell, reason in planned.left_out],
            "jobs": [{"case": job.case.name, "cell": job.cell, "skipped": why} for job, why in jobs],
            "overridden": [{"requirement": pin, "axis": axis} for pin, axis in overridden.items()],
            "advisories": advisories,
        }
        print(json.dumps(listing))
        return
    runnable = [job for job, why in jobs if not why]
    skipped: dict[str, Counter[str]] = defaultdict(Counter)
    for job, why in jobs:
        if why:
            skipped[why][job.case.name] += 1
    sections = {
        count(len(planned.cells), "cell"): [describe(cell) or "(no axes)" for cell in planned.cells],
        f"{len(planned.left_out)} left out": [f"{describe(cell)}: {why}" for cell, why in planned.left_out],
        f"{count(len(overridden), 'pin')} overridden": [
            f"{pin}: the axis {axis} wins over this pin." for pin, axis in overridden.items()
        ],
        f"{count(len(runnable), 'job')} can run here": [
            f"{job.case.name} ({describe(job.cell) or 'once'})" for job in runnable
        ],
        f"{count(len(jobs) - len(runnable), 'job')} would be skipped": [
            line
            for why, names in skipped.items()
            for line in (why, *(f"  {name}: {count(times, 'job')}" for name, times in names.items()))
        ],
        "Advisories": advisories,
    }
    for title, lines in sections.items():
        if lines or "can run" in title:
            say(title, "bold")
            for line in lines:
                print(f"  {line}")
