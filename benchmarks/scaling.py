"""What ten times the cells, iterations or results costs, in processor time and in memory.

python -m benchmarks.scaling
"""

import json
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

from benchmarks.tables import print_table
from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.results import CaseInfo, Result, Run
from leakmatrix.model.samples import Samples
from leakmatrix.plan.jobs import make_plan
from leakmatrix.render.outputs import write_reports
from leakmatrix.spec.reader import read_matrix


def planning(count, scratch):
    sizes = {"a": count // 100, "b": 10, "c": 10}
    axes = {name: {"pip": name, "versions": [f"1.{i}" for i in range(size)]} for name, size in sizes.items()}
    file = Path(scratch, "matrix.yaml")
    file.write_text(json.dumps({"axes": axes, "cases": [{"command": "true"}]}))
    return lambda: make_plan(read_matrix(file))


def leaking(iterations):
    """A generated series, sampled as the probe does."""
    x = [0]
    while x[-1] < iterations:
        x.append(x[-1] + max(1, x[-1] // 32))
    series = {"x": x, "seconds": x, "ledger": {"heap": [64 * i for i in x]}}
    return Samples.model_validate({"mode": "steps", "gpu": False, "recordings": [{"series": series}]})


def judging(count, _):
    samples = leaking(1024)
    return lambda: [judge(samples).status for _ in range(count)]


def judging_longer(count, _):
    samples = leaking(count)
    return lambda: all(judge(samples) for _ in range(300))


def rendering(count, scratch):
    plan, verdict = planning(count, scratch)(), vars(judge(leaking(1024)))
    clean = {"status": "clean", "reason": "Nothing grows."}
    results = [
        Result(
            case="loop",
            cell=job.cell,
            id=job.id(None),
            measured=["leak"],
            **(verdict if job.cell["b"] == "1.9" else clean),
        )
        for job in plan.jobs
    ]
    cases = [CaseInfo(name="loop", needs=list(plan.axes))]
    run = Run(
        id="generated",
        started="2026-01-01T00:00:00+00:00",
        axes=plan.axes,
        cells=plan.cells,
        cases=cases,
        results=results,
    )
    return partial(write_reports, run, Path(scratch))


def cost(work):
    seconds = []
    for _ in range(3):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def main():
    stages = {"plan, cells": planning, "judge, results": judging, "judge, iterations": judging_longer}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, stage in (stages | {"render, results": rendering}).items():
            (time_1, memory_1), (time_10, memory_10) = (cost(stage(n, scratch)) for n in (1000, 10_000))
            rows.append(
                [name, f"{time_10:.2f} s", f"{time_10 / time_1:.1f}x", f"{memory_10 / memory_1:.1f}x"]
            )
    print_table(["1,000 to 10,000", "Time at 10,000", "Time", "Memory"], rows)


if __name__ == "__main__":
    main()
