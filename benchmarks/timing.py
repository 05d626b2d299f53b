"""How often timing calls identical cells different, and finds a 5% slowdown, on a real and quiet GPU.

python -m benchmarks.timing [--cells 4]
"""

import argparse
import random
import statistics
import tempfile
from itertools import combinations, product
from pathlib import Path

from benchmarks.ours import FOLDER
from benchmarks.running import LOOPS, run_matrix
from benchmarks.tables import print_table
from leakmatrix.measurements.timing.statistics import compare_timings
from leakmatrix.model.results import Timing

DRAWS = 10_000


def measure(cells):
    """The timings of that many cells with 100 units of work in a step, and of as many with 105."""
    versions = [f"{work}.{twin}" for work in (100, 105) for twin in range(cells)]
    case = {"path": str(LOOPS / "fills.py"), "measure": "timing", "env": {"PYTHONPATH": str(FOLDER)}}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "empty").mkdir()
        Path(scratch, "empty/README").touch()
        matrix = {"axes": {"work": {"path": "empty", "versions": versions}}, "cases": [case]}
        run, _ = run_matrix(scratch, matrix, "--engine", "local", "--gpus", "0")
    timings = {result["cell"]["work"]: Timing.model_validate(result["timing"]) for result in run["results"]}
    return [timings[version] for version in versions[:cells]], [
        timings[version] for version in versions[cells:]
    ]


def drawn(timings, count, chance):
    """That many cells, made of rounds that are drawn from all of these without replacement."""
    size = len(timings[0].rounds_s)
    rounds = chance.sample([seconds for timing in timings for seconds in timing.rounds_s], count * size)
    return [timings[0].model_copy(update={"rounds_s": rounds[at::count]}) for at in range(count)]


def share(pairs, verdicts):
    found = [compare_timings(*pair).verdict in verdicts for pair in pairs]
    return f"{sum(found):,} of {len(found):,} ({statistics.fmean(found):.2%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=4, help="of each kind")
    quick, slow = measure(parser.parse_args().cells)
    for timings in (quick, slow):
        rounds = [seconds for timing in timings for seconds in timing.rounds_s]
        middle = statistics.median(rounds)
        print(f"{len(rounds)} rounds of {middle * 1e3:.3f} ms, {statistics.stdev(rounds) / middle:.2%} apart")
    chance = random.Random(0)
    comparisons = {
        "The cells as measured": ([*combinations(quick, 2), *combinations(slow, 2)], product(quick, slow)),
        "Their rounds, drawn again": (
            [drawn(chance.choice([quick, slow]), 2, chance) for _ in range(DRAWS)],
            [drawn(quick, 1, chance) + drawn(slow, 1, chance) for _ in range(DRAWS)],
        ),
    }
    print_table(
        ["Comparisons", "Identical cells called different", "5% more work found"],
        [
            [name, share(same, ("slower", "faster")), share(different, ("slower",))]
            for name, (same, different) in comparisons.items()
        ],
    )


if __name__ == "__main__":
    main()
