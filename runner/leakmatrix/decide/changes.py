"""Finds what changed between a run and the last comparable run.

Runs may be partial, so the last comparable run is chosen for each result. It is the newest trusted run that
measured the same case in the same cell on the same GPU model.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leakmatrix.decide.differences import REGRESSIONS, has_value, measured_differences, version_findings
from leakmatrix.decide.history import History, what_changed
from leakmatrix.decide.known import excess, stale_entries
from leakmatrix.decide.phrases import Statement, sentence, state, where
from leakmatrix.measurements.leak.compare import leak_differences
from leakmatrix.measurements.registry import measurements_named
from leakmatrix.model.differences import WORSE, Difference
from leakmatrix.model.rates import rate
from leakmatrix.model.results import Result, Run, outcome_of

_RECENT_RUNS = 3
"""A regression is new if none of this many runs had it.

One would be too few, because a partial run may lack the version to compare with.
"""

_LABELS = {
    "crash": "New",
    "new leak": "New",
    "slower": "New",
    "changed output": "New",
    "more memory": "New",
    "worse leak": "Worse",
    "fixed": "Fixed",
    "smaller leak": "Better",
    "less memory": "Better",
}


@dataclass(frozen=True)
class ResultChange:
    """One difference between a result and its last comparable result."""

    result: Result
    before: Result | None
    difference: Difference

    @property
    def is_worse(self) -> bool:
        return self.difference.kind in WORSE


def preceding(run: Run, earlier: Sequence[Run]) -> list[Run]:
    """Returns the trusted runs that started no later than `run`."""
    return [
        other for other in earlier if other.trusted and other.id != run.id and other.started <= run.started
    ]


def result_changes(run: Run, earlier: Sequence[Run]) -> list[ResultChange]:
    """Returns the changes in every measured result.

    A finding that was never measured before counts as new.
    """
    history = History(preceding(run, earlier))
    return [
        item
        for result in run.results
        for item in _changes_of(result, history.results(result)[::-1], run)
        if item.difference.kind in _LABELS
    ]


def changes(run: Run, earlier: Sequence[Run]) -> list[Statement]:
    """Returns a statement for each case and kind of change, and for each `known` entry that is stale."""
    groups: dict[tuple[str, str, bool, bool], list[ResultChange]] = defaultdict(list)
    for item in result_changes(run, earlier) if preceding(run, earlier) else []:
        label, known = _LABELS[item.difference.kind], item.result.known is not None
        if item.before or not known:
            groups[label, item.result.case, known, item.before is None].append(item)
    order = list(_LABELS.values())
    statements = [_statement(groups[key]) for key in sorted(groups, key=lambda key: order.index(key[0]))]
    return [*statements, *stale_entries(run)]


def _leak_changes(result: Result, past: list[Result]) -> Iterator[ResultChange]:
    comparable = (r for r in past if outcome_of(r) or (r.is_measured and result.status != "leak"))
    before = next((r for r in past if outcome_of(r)), None) if outcome_of(result) == "pass" else None
    if before := before or next(comparable, None):
        yield from (
            ResultChange(result, before, difference) for difference in leak_differences(before, result)
        )
    elif result.status == "failed":
        yield ResultChange(result, None, Difference("crash", f"fails: {result.reason.rstrip('.')}"))
    elif result.status == "leak":
        text = f"leaks {rate(result.leaks[0])}" if result.leaks else "leaks"
        yield ResultChange(result, None, Difference("new leak", text))


def _version_changes(result: Result, past: list[Result]) -> Iterator[ResultChange]:
    """Yields the regressions against the version before that the last runs did not have."""
    for key, difference in version_findings(result):
        recent = [r for r in past if has_value(r, key[0])][:_RECENT_RUNS]
        if not any(key == old for r in recent for old, _ in version_findings(r)):
            yield ResultChange(result, recent[0] if recent else None, difference)


def _value_changes(result: Result, past: list[Result]) -> Iterator[ResultChange]:
    """Compares memory and output with the last run of the same case. Unlike timings, they repeat."""
    for measurement in measurements_named(REGRESSIONS):
        before = next((r for r in past if has_value(r, measurement.name)), None)
        if before and has_value(result, measurement.name) and before.case_digest == result.case_digest:
            yield from (
                ResultChange(result, before, d) for d in measured_differences(measurement, before, result)
            )


def _changes_of(result: Result, past: list[Result], run: Run) -> Iterator[ResultChange]:
    leaks = list(_leak_changes(result, past)) if result.is_measured else []
    before = next((r for r in past if outcome_of(r)), None)
    if before and before.known is not None and (beyond := excess(result, run)):
        leaks = [item for item in leaks if item.is_worse] or [
            ResultChange(result, before, Difference("worse leak", beyond))
        ]
    values = list(_value_changes(result, past))
    told = {item.difference.kind for item in values}
    yield from (*leaks, *values)
    yield from (item for item in _version_changes(result, past) if item.difference.kind not in told)


def _statement(items: list[ResultChange]) -> Statement:
    first, results = items[0], [item.result for item in items]
    phrases = " and ".join(item.difference.text for item in items if item.result is first.result)
    known = " (known)" if first.result.known is not None else ""
    example = "" if all(result is first.result for result in results) else f";{where(results[:1])} it"
    label = _LABELS[first.difference.kind]
    text = sentence(f"{label}: {first.result.case}{known}{where(results)}{example} {phrases}")
    if first.before is None:
        text += " No earlier run measured that."
    elif changed := what_changed(first.before, first.result):
        text += f" Since the last run, {' and '.join(changed)}."
    return state(text, results)
