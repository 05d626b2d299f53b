"""What a year of stored runs costs the next run, in time and in memory. It needs no GPU.

python -m benchmarks.nightly [--cells 40] [--stored 365] [--repeats 3]
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from benchmarks.tables import print_table

CASE = """\
import os
kept = []
def step(_):
    if int(os.environ["LEAKMATRIX_VERSION_MYLIB"]) % 2:
        kept.append(bytearray(1000))
"""


def run(folder, out):
    """Returns the seconds and the runner's peak of resident memory, in MB."""
    command = [sys.executable, "-m", "leakmatrix", "run", "--engine", "local", "--fail-on", "new"]
    started = time.monotonic()
    child = subprocess.Popen(
        [*command, "--out", out], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) > 1:
        sys.exit("The run could not measure everything.")
    return time.monotonic() - started, usage.ru_maxrss * 1024 / 1e6


def store_copies(results, out, count):
    """Stores one real run once for each earlier night."""
    stored = json.loads(results.read_text())
    for days in range(1, count + 1):
        night = datetime.now(timezone.utc) - timedelta(days)
        folder = out / night.strftime("%Y%m%dT%H%M%S.000Z")
        folder.mkdir(parents=True)
        copy = stored | {"id": folder.name, "started": night.isoformat(timespec="seconds")}
        (folder / "results.json").write_text(json.dumps(copy, indent=1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=40)
    parser.add_argument("--stored", type=int, default=365)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    versions = [str(number) for number in range(1, options.cells + 1)]
    case = {"path": "case.py", "gpu": False, "iterations": 256}
    with tempfile.TemporaryDirectory() as scratch:
        folder, first, year = (Path(scratch, name) for name in ("matrix", "first", "year"))
        (folder / "empty").mkdir(parents=True)
        (folder / "empty/README").touch()
        (folder / "case.py").write_text(CASE)
        matrix = {"axes": {"mylib": {"path": "empty", "versions": versions}}, "cases": [case]}
        (folder / "matrix.yaml").write_text(json.dumps(matrix))
        run(folder, first)
        store_copies(first / "latest/results.json", year, options.stored)
        pairs = []
        for _ in range(options.repeats):
            shutil.rmtree(first)
            pairs.append((run(folder, first), run(folder, year)))
    rows = []
    for place, name in enumerate(("Seconds", "Peak memory, MB")):
        none, many = (statistics.median(pair[side][place] for pair in pairs) for side in (0, 1))
        rows.append([name, f"{none:.1f}", f"{many:.1f}", f"{many / none:.2f}x"])
    print_table([f"{options.cells} results", "The first run", f"After {options.stored} runs", "Ratio"], rows)


if __name__ == "__main__":
    main()
