"""Runs scenarios through `leakmatrix run`, at default settings, and scores the results."""

import json
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "scenarios"
sys.path.insert(0, str(FOLDER))

from catalogue import SCENARIOS  # noqa: E402


@contextmanager
def stranger():
    """Another process, whose GPU memory climbs by 1.6 GB and drops again."""
    with subprocess.Popen([sys.executable, FOLDER / "stranger.py"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield
        finally:
            process.kill()


def _entry(name):
    scenario = SCENARIOS[name]
    entry = {"name": name, "path": str(FOLDER / "case.py"), "gpu": scenario.gpu, "env": {"SCENARIO": name}}
    if scenario.as_program:
        entry["args"] = name + " {iterations}"
    if scenario.library:
        entry["env"]["PYTHONPATH"] = sysconfig.get_path("purelib")
    return entry


def _run_share(names, env, seed):
    names = random.Random(seed).sample(names, len(names))  # so that repeats side by side are not in step
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "matrix.yaml").write_text(json.dumps({"cases": [_entry(name) for name in names]}))
        command = [sys.executable, "-m", "leakmatrix", "run", "--engine", "local", "--json"]
        env = os.environ | env | {"LEAKMATRIX_LOCKS": f"{scratch}/locks"}
        with stranger() if any(SCENARIOS[name].beside_stranger for name in names) else nullcontext():
            done = subprocess.run(command, cwd=scratch, env=env, capture_output=True, text=True)
        if not done.stdout:
            raise RuntimeError(done.stderr)
        stored = map(json.loads, map(Path.read_text, Path(scratch).glob("reports/latest/jobs/*.json")))
        return {job["result"]["case"]: job for job in stored if job["result"]["case"] in names}


def repeat(names, times, *, ledger=True, runners=1):
    """For each repeat, each scenario's stored job. Runners share the GPU, which is harder than real use."""
    env = {} if ledger else {"LEAKMATRIX_CUPTI": "off"}
    count = -(-runners // min(times, 5))  # few runs for each repeat, because each has its self-checks
    alone = [name for name in names if not SCENARIOS[name].beside_stranger]
    shares = [alone[start::count] for start in range(count)] + [sorted(set(names) - set(alone))]
    shares = [share for share in shares if share]
    with ThreadPoolExecutor(runners) as pool:
        repeats = [[pool.submit(_run_share, share, env, seed) for share in shares] for seed in range(times)]
        for futures in repeats:
            yield {name: job for future in futures for name, job in future.result().items()}


def grade(name, status):
    """right, miss, false alarm, inconclusive, or broken."""
    leaks = SCENARIOS[name].resource is not None
    if status in ("clean", "bounded"):
        return "miss" if leaks else "right"
    if status == "leak":
        return "right" if leaks else "false alarm"
    return "inconclusive" if status == "inconclusive" else "broken"


def rate_error(name, leaks):
    """The relative error of the rate and how it was measured, or None if there is no rate to compare."""
    scenario = SCENARIOS[name]
    found = next((leak for leak in leaks if leak["resource"] == scenario.resource), None)
    if not found or not scenario.rate:
        return None
    return abs(found["per_iteration"] / scenario.rate - 1), found.get("measured_by", "ledger")
