"""Find which combinations of GPU libraries leak or slow down.

The names in `__all__` are the public API; see docs/api.md. Each is imported when it is first used, so that
the command line starts quickly and the wheel's build needs none of the dependencies.
"""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leakmatrix.app.run import run_matrix
    from leakmatrix.decide.compare import Comparison, compare_runs
    from leakmatrix.execute.options import RunOptions
    from leakmatrix.model.errors import LeakmatrixError, UsageError
    from leakmatrix.model.results import Result, Run
    from leakmatrix.plan.jobs import make_plan
    from leakmatrix.spec.reader import read_matrix
    from leakmatrix.store.runs import load_run

__all__ = [
    "Comparison",
    "LeakmatrixError",
    "Result",
    "Run",
    "RunOptions",
    "UsageError",
    "compare",
    "compare_runs",
    "load_run",
    "make_plan",
    "read_matrix",
    "run_matrix",
]

_HOMES = {
    "Comparison": "decide.compare",
    "LeakmatrixError": "model.errors",
    "Result": "model.results",
    "Run": "model.results",
    "RunOptions": "execute.options",
    "UsageError": "model.errors",
    "compare_runs": "decide.compare",
    "load_run": "store.runs",
    "make_plan": "plan.jobs",
    "read_matrix": "spec.reader",
    "run_matrix": "app.run",
}


def compare(run: "Run", start: Mapping[str, str], end: Mapping[str, str]) -> "Comparison":
    """What changes in a run's results from the versions in `start` to those in `end`."""
    from leakmatrix.decide.compare import compare_cells
    from leakmatrix.decide.stored import newest_results, pin

    run = newest_results([run])
    sides = ({axis: [version] for axis, version in side.items()} for side in (start, end))
    return compare_cells(run, *(pin(run, side) for side in sides))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a type checker would accept every name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
