"""What the probe costs a loop: the same loop plain and watched, taking turns.

    python -m benchmarks.overhead [--toolkit /usr/local/cuda] [--only blocks|resnet|memory]
                                  [--rounds 2] [--steps 1200]

It needs a GPU, a CUDA toolkit, and torch and torchvision in this Python.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from benchmarks.running import INCLUDE, LOOPS, compile_command, run_matrix
from benchmarks.tables import print_table

BLOCKS = LOOPS / "small_blocks.cpp"
HEADER = ["A step", "Plain", "Under the probe", "Ratio"]


def said(texts, what="seconds a step"):
    return statistics.median(float(re.search(rf"{what}: (\S+)", text)[1]) for text in texts)


def watched(scratch, case):
    run, _ = run_matrix(scratch, {"cases": [case]}, "--engine", "local", "--offline")
    return run["results"][0]["log"]


def row(name, rounds, what="seconds a step"):
    """Each round is what the plain loop said, and what the watched one said."""
    plain, probed = (said(texts, what) for texts in zip(*rounds, strict=True))
    return [name, f"{plain * 1e6:,.2f} µs", f"{probed * 1e6:,.2f} µs", f"{probed / plain:.3f}x"]


def linking(toolkit):
    return [f"-L{toolkit}/lib64", f"-Wl,-rpath,{toolkit}/lib64", "-lcudart"]


def block_cases(toolkit):
    case = {"path": str(BLOCKS), "flags": [f"-I{toolkit}/include", *linking(toolkit)]}
    return {
        "100 x cudaMalloc and cudaFree of 256 B": case | {"env": {"DEVICE": "1"}, "iterations": 2048},
        "100 x malloc and free of 64 B": case | {"env": {}, "gpu": False, "iterations": 300_000},
    }


def blocks(scratch, options):
    toolkit = options.toolkit
    bare, includes = Path(scratch, "bare"), [INCLUDE, toolkit / "include"]
    subprocess.check_call(
        compile_command([BLOCKS, LOOPS / "bare_main.cpp"], bare, includes, linking(toolkit))
    )

    def both(case):
        plain = subprocess.check_output(
            [bare, str(case["iterations"])], env=os.environ | case["env"], text=True
        )
        return plain, watched(scratch, case)

    cases = block_cases(toolkit)
    print_table(
        HEADER, (row(name, [both(case) for _ in range(options.rounds)]) for name, case in cases.items())
    )


def resnet_twins(steps):
    source, env = LOOPS / "resnet.py", {"STEPS": str(steps), "PYTHONPATH": sysconfig.get_path("purelib")}
    env |= {name: os.environ[name] for name in ("PYTHONPYCACHEPREFIX",) if name in os.environ}
    with tempfile.TemporaryDirectory() as scratch:
        one, other = f"{scratch}/one", f"{scratch}/other"
        os.mkfifo(one)
        os.mkfifo(other)
        case = {"path": str(source), "iterations": steps, "env": env | {"MINE": one, "THEIRS": other}}
        plain_env = os.environ | env | {"MINE": other, "THEIRS": one}
        with (
            open(one, "r+b", buffering=0) as first_turn,
            subprocess.Popen(
                [sys.executable, source], env=plain_env, stdout=subprocess.PIPE, text=True
            ) as plain,
        ):
            try:
                first_turn.write(b"+")
                probed = watched(scratch, case)
                return plain.stdout.readline(), probed
            finally:
                plain.kill()


def resnet(_scratch, options):
    for _ in range(options.rounds):
        twins = [resnet_twins(options.steps)]
        rows = [row("ResNet-18 inference", twins), row("without pauses for samples", twins, "without pauses")]
        print_table(HEADER, rows)


def memory(scratch, options):
    toolkit = options.toolkit

    def resident(case, steps):
        return f"{said([watched(scratch, case | {'iterations': steps})], 'resident KiB'):,.0f} KiB"

    print_table(
        ["Resident under the probe", "After 200 steps", "After 2,000"],
        ([name, resident(case, 200), resident(case, 2000)] for name, case in block_cases(toolkit).items()),
    )


def main():
    parts = {"blocks": blocks, "resnet": resnet, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolkit", type=Path, default=Path("/usr/local/cuda"))
    parser.add_argument("--only", choices=list(parts))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--steps", type=int, default=1200, help="of ResNet-18; a default run has 4,096")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [options.only] if options.only else parts:
            parts[name](scratch, options)


if __name__ == "__main__":
    main()
