"""What the speed benchmarks share."""

import json
import subprocess
import sys
import time
from pathlib import Path

from leakmatrix.probe.kit import HERE as PROBE

LOOPS = Path(__file__).resolve().parent / "loops"
INCLUDE = PROBE / "include"


def run_matrix(folder, matrix, *options, env=None):
    """The run, and the seconds that the whole command took. Its messages are left in messages.txt."""
    Path(folder, "matrix.yaml").write_text(json.dumps(matrix))
    command = [sys.executable, "-m", "leakmatrix", "run", "--json", *options]
    started = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    seconds = time.monotonic() - started
    Path(folder, "messages.txt").write_text(done.stderr)
    run = json.loads(done.stdout or sys.exit(done.stderr))
    for result in run["results"]:
        if result["status"] not in ("clean", "bounded", "leak"):
            sys.exit(f"{result['case']}: {result['reason']}")
    return run, seconds


def compile_command(sources, output, includes, libraries):
    """For a case with loops/bare_main.cpp, optimised as the runner would."""
    flags = ["-std=gnu++17", "-O1", "-fno-inline", "-fno-builtin-malloc", "-Wl,--as-needed"]
    return [
        "g++",
        *flags,
        *(f"-I{path}" for path in includes),
        *map(str, [*sources, *libraries]),
        "-o",
        str(output),
    ]
