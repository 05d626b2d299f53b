"""Ten times the results or cells may cost at most twelve times as much.

Work is counted in calls, which a busy machine does not change as it does seconds.
"""

import cProfile
import io
import itertools
import tracemalloc

import pytest
from rich.console import Console

from leakmatrix.render.outputs import write_reports
from leakmatrix.render.terminal import print_run
from tests.builders import make_result, make_run
from tests.render import samples


def more_results(scale):
    return samples.large_run((4, scale, 3, 2))


def more_cases(scale):
    pairs = itertools.product(range(10 * scale), "1234")
    return make_run(
        make_result(f"case{at}", {"kit": kit}, "leak" if kit == "2" else "clean") for at, kit in pairs
    )


def more_cells_and_cases(scale):
    axes = {"kit": ["1", "2"], "other": [str(at) for at in range(50 * scale)]}
    return make_run(
        (make_result(f"case{at}", {"kit": kit}) for at in range(10 * scale) for kit in "12"), axes=axes
    )


def cost(run, folder):
    tracemalloc.start()
    with cProfile.Profile() as profile:
        write_reports(run, folder)
        print_run(run, Console(file=io.StringIO(), width=120))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return sum(entry.callcount for entry in profile.getstats()), peak


@pytest.mark.parametrize("make", [more_results, more_cases, more_cells_and_cases])
@pytest.mark.slow
def test_cost_is_linear(make, tmp_path):
    write_reports(make(1), tmp_path)  # Compiles the templates.
    (calls, memory), (more_calls, more_memory) = cost(make(1), tmp_path), cost(make(10), tmp_path)
    assert more_calls <= 12 * calls
    assert more_memory <= 12 * memory
