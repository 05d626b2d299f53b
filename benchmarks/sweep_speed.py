"""A sweep of cuDNN releases, with this checkout and with an older one.

    python -m benchmarks.sweep_speed --against CHECKOUT [--offline] [VERSION ...]

It needs a GPU. Both run the bundled cudnn_handle on the local engine, from the same cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.profile import print_profile
from benchmarks.running import run_matrix
from benchmarks.tables import print_table


def facts(result):
    return [
        result["status"],
        f"{result['iterations']:,}",
        f"{result['limits']['heap']:.2g} B",
        f"{result['seconds']:.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=["9.1.1", "9.14.0", "9.19.0", "9.29.0"])
    parser.add_argument("--against", type=Path, required=True)
    parser.add_argument("--offline", action="store_true")
    options = parser.parse_args()
    matrix = {"axes": {"cuda": "12.9.1", "cudnn": options.versions}, "cases": ["cudnn_handle"]}
    flags = ["--engine", "local", "--gpus", "0", *["--offline"] * options.offline]
    older = {"PYTHONPATH": f"{options.against.resolve()}/runner:{os.environ.get('PYTHONPATH', '')}"}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "matrix.yaml").write_text(json.dumps(matrix))
        for env in (older, {}):  # Downloads and the probe's build are not counted.
            warm_up = ["doctor"] if options.offline else ["fetch"]
            subprocess.run(
                [sys.executable, "-m", "leakmatrix", *warm_up, "--engine", "local"],
                cwd=scratch,
                env=os.environ | env,
                capture_output=True,
            )
        old, old_seconds = run_matrix(scratch, matrix, *flags, env=os.environ | older)
        new, seconds = run_matrix(scratch, matrix, *flags, env=os.environ | {"LEAKMATRIX_DEBUG": "1"})
        print_profile(new, seconds, scratch)
    columns = ["verdict", "iterations", "heap limit", "seconds"]
    rows = [
        [a["cell"]["cudnn"], *facts(a), *facts(b)]
        for a, b in zip(old["results"], new["results"], strict=True)
    ]
    print_table(["cuDNN", *(f"{side} {name}" for side in ("Older", "This") for name in columns)], rows)
    print(f"{old_seconds:.1f} s against {seconds:.1f} s: {old_seconds / seconds:.2f}x as fast")


if __name__ == "__main__":
    main()
