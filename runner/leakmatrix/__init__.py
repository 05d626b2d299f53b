"""Find which combinations of GPU libraries leak or slow down.

The names in `__all__` are the public API; see docs/api.md. Each is imported when it is first used, so that
the command line starts quickly and the wheel's build needs none of the dependencies.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leakmatrix.app.run import run_matrix
    from leakmatrix.decide.compare import Comparison, compare, compare_runs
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

_MODULES = {
    "Comparison": "decide.compare",
    "LeakmatrixError": "model.errors",
    "Result": "model.results",
    "Run": "model.results",
    "RunOptions": "execute.options",
    "UsageError": "model.errors",
    "compare": "decide.compare",
    "compare_runs": "decide.compare",
    "load_run": "store.runs",
    "make_plan": "plan.jobs",
    "read_matrix": "spec.reader",
    "run_matrix": "app.run",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a type checker would accept every name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
