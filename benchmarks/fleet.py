"""How a fleet scales: the same run on 1, 2, 4 and 8 workers, with jobs that wait rather than compute.

python benchmarks/fleet.py [--jobs 24] [--wait 15]
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from distributed import LocalCluster

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.spec.reader import read_matrix

WORKERS = (1, 2, 4, 8)
TARGET = 0.9


def time_run(address: str, folder: Path, jobs: int, wait: float) -> float:
    """From connecting to the written page, with the self-checks."""
    (folder / "wait.py").write_text(f"import time\ndef setup(): time.sleep({wait})\ndef step(state): pass\n")
    cases = [{"name": f"job{i}", "path": "wait.py", "gpu": False, "iterations": 256} for i in range(jobs)]
    (folder / "matrix.yaml").write_text(yaml.safe_dump({"cases": cases}))
    options = RunOptions(out=folder / "reports", engine="local", scheduler=address)
    started = time.monotonic()
    run = run_matrix(read_matrix(folder / "matrix.yaml"), options)
    seconds = time.monotonic() - started
    if not run.trusted or [result.status for result in run.results] != ["clean"] * jobs:
        sys.exit(f"The run went wrong: {[result.reason for result in (*run.controls, *run.results)]}")
    return seconds


def time_fleet(workers: int, jobs: int, wait: float) -> float:
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=0, silence_logs=logging.CRITICAL, **loopback) as cluster,
        tempfile.TemporaryDirectory() as scratch,
    ):
        address, folder = cluster.scheduler_address, Path(scratch, "matrix")
        folder.mkdir()
        command = ["leakmatrix", "worker", address, "--gpus", "none", "--cpu-workers", str(workers)]
        env = os.environ | {"LEAKMATRIX_LOCKS": f"{scratch}/locks", "LEAKMATRIX_FLEET_TIMEOUT": "300"}
        with subprocess.Popen([sys.executable, "-m", *command], env=env, stderr=subprocess.DEVNULL) as host:
            try:
                cluster.wait_for_workers(workers, timeout=300)
                time_run(address, folder, workers, 0)  # fills the cache
                return time_run(address, folder, jobs, wait)
            finally:
                host.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=24)
    parser.add_argument("--wait", type=float, default=15, help="seconds that each job waits")
    arguments = parser.parse_args()
    print("| Workers | Seconds | Speed-up | Of linear | Load |\n|---|---|---|---|---|")
    seconds, shares = {}, []
    for workers in WORKERS:
        seconds[workers] = time_fleet(workers, arguments.jobs, arguments.wait)
        speedup = seconds[1] / seconds[workers]
        shares.append(speedup / workers)
        row = f"{workers} | {seconds[workers]:.1f} | {speedup:.2f} | {shares[-1]:.1%}"
        print(f"| {row} | {os.getloadavg()[0]:.1f} |", flush=True)
    print(f"The target of {TARGET:.0%} is {'met' if min(shares) >= TARGET else 'missed'}.")
    sys.exit(min(shares) < TARGET)


if __name__ == "__main__":
    main()
