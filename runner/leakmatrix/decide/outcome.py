"""Decides whether a run passes."""

from collections.abc import Sequence
from typing import Literal

from leakmatrix.decide.changes import result_changes
from leakmatrix.model.results import Result, Run

PASSED, FINDING, UNMEASURED = 0, 1, 3


def new_findings(run: Run, earlier: Sequence[Run]) -> list[Result]:
    """Returns the findings that are new or worse since the last comparable run, and not under `known`."""
    worse = {id(item.result) for item in result_changes(run, earlier) if item.is_worse}
    return [result for result in run.results if id(result) in worse and result.known is None]


def exit_code(run: Run, earlier: Sequence[Run] = (), fail_on: Literal["any", "new"] = "any") -> int:
    if (
        new_findings(run, earlier)
        if fail_on == "new"
        else any(r.is_finding and r.known is None for r in run.results)
    ):
        return FINDING
    measured = any(result.is_measured for result in run.results)
    errors = any(result.status == "error" for result in run.results)
    return PASSED if run.trusted and run.complete and measured and not errors else UNMEASURED
