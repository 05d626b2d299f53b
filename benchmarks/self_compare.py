"""Compares a stack with itself on all four measurements, and counts the false alarms. It needs no GPU.

python -m benchmarks.self_compare [--repeats 20]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.running import run_matrix
from benchmarks.tables import print_table

CASE = """\
import numpy as np
def setup():
    return np.random.default_rng(0).integers(0, 256, (720, 1280, 3), dtype=np.uint8)
def step(frame):
    return (frame.astype(np.float32) / 255).mean(axis=0)
"""
MATRIX = {
    "axes": {"copy": {"path": "empty", "versions": ["1", "2"]}},
    "packages": ["numpy==2.2.6"],
    "cases": [
        {"path": "case.py", "gpu": False, "seconds": 1, "measure": ["leak", "timing", "memory", "output"]}
    ],
}


def passes(folder, *sides):
    command = [sys.executable, "-m", "leakmatrix", "compare", *sides]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    within, across, previous = [], [], None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty").mkdir()
        Path(folder, "empty/README").touch()
        Path(folder, "case.py").write_text(CASE)
        for _ in range(options.repeats):
            run, _ = run_matrix(folder, MATRIX, "--engine", "local")
            if not all(result[name] for result in run["results"] for name in ("timing", "memory", "output")):
                sys.exit("A measurement is missing.")
            within.append(passes(folder, "--from", "copy=1", "--to", "copy=2"))
            if previous:
                across.append(passes(folder, previous, run["id"]))
            previous = run["id"]
    rows = [("two identical cells of one run", within), ("a run and the one before it", across)]
    print_table(["Compared", "Passed"], [[name, f"{sum(each)} of {len(each)}"] for name, each in rows])


if __name__ == "__main__":
    main()
