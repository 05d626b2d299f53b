"""Writes CSV with a row for each result. No text in it can be read as a formula."""

import csv
import io

from leakmatrix.decide.differences import version_findings
from leakmatrix.decide.origin import rate_and_origin, user_lines
from leakmatrix.model.results import Result, Run
from leakmatrix.render.marks import main_leak
from leakmatrix.render.text import visible

Value = str | float | None

_FORMULA_STARTS = ("=", "+", "-", "@")
_BEFORE_AXES = ("run", "trusted", "complete", "id", "case")
_AFTER_AXES = (
    "gpu", "driver", "status", "measured", "finding", "known", "reason",
    "resource", "per_iteration", "site", "leaks", "iterations", "first_call_s", "median_s", "p95_s", "slower",
    "object", "holder", "line", "pool", "package", "per_second",
    "steps_per_s", "peak_device", "peak_resident", "output", "regressions",
)  # fmt: skip


def render_csv(run: Run) -> str:
    axes = dict.fromkeys([*run.axes, *(axis for result in run.results for axis in result.cell)])
    columns = [*_BEFORE_AXES, *(f"cell.{axis}" for axis in axes), *_AFTER_AXES]
    output = io.StringIO()
    # Quoting all text keeps a spreadsheet that splits at semicolons from finding a formula inside it.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_escape_formula, columns))
    for result in run.results:
        values = _values(run, result)
        writer.writerow(_escape_formula(values.get(column)) for column in columns)
    return output.getvalue()


def _values(run: Run, result: Result) -> dict[str, Value]:
    values: dict[str, Value] = {
        "run": run.id,
        "trusted": int(run.trusted),
        "complete": int(run.complete),
        "id": result.id,
        "case": result.case,
        **{f"cell.{axis}": version for axis, version in result.cell.items()},
        "gpu": result.gpu,
        "driver": result.driver,
        "status": result.status,
        "measured": " ".join(result.measured),
        "finding": int(result.is_finding),
        "known": None if result.known is None else result.known or "known",
        "reason": result.reason,
        "leaks": "; ".join(map(rate_and_origin, result.leaks)),
        "iterations": result.iterations,
    }
    if leak := main_leak(result):
        values |= {"resource": leak.resource, "per_iteration": leak.per_iteration, "site": leak.site}
        values |= leak.model_dump(include={"object", "holder", "pool", "package", "per_second"})
        values["line"] = next(iter(user_lines(leak)), None)
    if timing := result.timing:
        values |= {"first_call_s": timing.first_call_s, "median_s": timing.median_s, "p95_s": timing.p95_s}
        values["slower"] = timing.slower.ratio if timing.slower else None
        values["steps_per_s"] = timing.steps_per_s
    if result.memory:
        values |= result.memory.model_dump(include={"peak_device", "peak_resident"})
    values["output"] = result.output.summary if result.output else None
    values["regressions"] = "; ".join(difference.text for _, difference in version_findings(result))
    return values


def _escape_formula(value: Value) -> Value:
    if not isinstance(value, str):
        return value
    text = visible(value)
    return f"'{text}" if text.startswith(("\t", "\n")) or text.lstrip().startswith(_FORMULA_STARTS) else text
