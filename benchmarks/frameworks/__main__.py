"""Scores leakmatrix, at its default settings, on loops of PyTorch, CuPy, JAX and Arrow.

    python -m benchmarks.frameworks [--runners 7] [--only PATTERN] [--out FOLDER] [--record FILE]

It needs a GPU with 40 GiB, and those frameworks and torchvision in this Python. Each loop's truth is measured
without leakmatrix, by the framework's own counter.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.accuracy import record
from benchmarks.frameworks.catalogue import LOOPS
from benchmarks.frameworks.scoring import grade, rates
from benchmarks.tables import print_table

HERE = Path(__file__).resolve().parent
SHARING = {
    "XLA_PYTHON_CLIENT_MEM_FRACTION": "0.08",
    "TORCHINDUCTOR_COMPILE_THREADS": "2",
    "OMP_NUM_THREADS": "2",
}
"""These let several loops share one host."""


def source(name):
    return HERE / "loops" / f"{LOOPS[name].file}.py"


def measure_truth(name, out):
    loop = LOOPS[name]
    command = [sys.executable, HERE / "truth.py", source(name), *loop.args.split()]
    env = os.environ | SHARING | loop.env | {"PYTHONMALLOC": "malloc"}
    if loop.framework_leaks:  # The heap wavers by tens of kilobytes, which would swamp so small a rate.
        env["TRUTH_STEPS"] = "2000"
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        print(f"The truth of {name} could not be measured: {done.stderr[-500:]}", file=sys.stderr)
    else:
        Path(out, f"{name}.truth.json").write_text(done.stdout.splitlines()[-1])


def entry(name):
    loop = LOOPS[name]
    env = SHARING | loop.env | {"PYTHONPATH": sysconfig.get_path("purelib")}
    env |= {name: os.environ[name] for name in ("PYTHONPYCACHEPREFIX",) if name in os.environ}
    case = {"name": name, "env": env, "gpu": not name.startswith("arrow")}
    return case | {"path": source(name).name} | ({"args": loop.args} if loop.args else {})


def run_leakmatrix(name, out):
    """Each run has its own locks, so runs share the GPU. That is harder than real use."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, source(name).name).write_text(source(name).read_text())
        Path(scratch, "matrix.yaml").write_text(json.dumps({"cases": [entry(name)]}))
        command = [sys.executable, "-m", "leakmatrix", "run", "--engine", "local", "--offline"]
        env = os.environ | {"LEAKMATRIX_LOCKS": f"{scratch}/locks"}
        done = subprocess.run(command, cwd=scratch, env=env, capture_output=True, text=True)
        for job in Path(scratch).glob(f"reports/latest/jobs/{name}-*.json"):
            Path(out, f"{name}.json").write_text(job.read_text())
            return
        print(f"{name} gave no result: {done.stderr[-500:]}", file=sys.stderr)


def stored(out, name):
    path = Path(out, f"{name}.json")
    return json.loads(path.read_text()) if path.exists() else {}


def print_scores(names, out):
    rows, reasons = [], []
    for name in sorted(names):
        loop, truth, result = LOOPS[name], stored(out, f"{name}.truth"), stored(out, name).get("result", {})
        status, leaks = result.get("status", "no result"), result.get("leaks", [])
        rows.append([name, status, *rates(loop, truth, leaks), grade(loop, truth, status, leaks)])
        reasons += [] if rows[-1][-1] == "right" else [f"{name}: {result.get('reason')}"]
    print_table(["Loop", "Status", "True growth a step", "Reported", "Grade"], rows)
    print(*reasons, dict(Counter(row[-1] for row in rows)), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runners", type=int, default=1, help="runs side by side")
    parser.add_argument("--only", metavar="PATTERN", default="", help="a regular expression for loops' names")
    parser.add_argument(
        "--out", metavar="FOLDER", help="keep jobs and truths here; those it has are not rerun"
    )
    parser.add_argument("--record", metavar="FILE", help="keep the samples and truths as a test fixture")
    options = parser.parse_args()
    names = [name for name in LOOPS if re.search(options.only, name)]
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or scratch
        os.makedirs(out, exist_ok=True)
        with ThreadPoolExecutor(options.runners) as runners, ThreadPoolExecutor(options.runners) as others:
            work = [runners.submit(run_leakmatrix, name, out) for name in names if not stored(out, name)]
            work += [others.submit(measure_truth, n, out) for n in names if not stored(out, f"{n}.truth")]
            try:
                for each in work:
                    each.result()
            except KeyboardInterrupt:  # What has finished is still scored.
                for each in work:
                    each.cancel()
        print_scores(names, out)
        if options.record:
            jobs = {name: stored(out, name) for name in names if stored(out, name)}
            for name, job in jobs.items():
                job["samples"]["truth"] = stored(out, f"{name}.truth")
            record(jobs, options.record)


if __name__ == "__main__":
    main()
