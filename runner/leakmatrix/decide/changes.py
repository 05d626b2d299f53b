"""What a run has that the last comparable run did not, and the reverse.

Runs may be partial, so "the last comparable run" is chosen for each result: the newest trusted run
that measured the same case in the same cell on the same GPU model.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leakmatrix.decide.history import History, what_changed
from leakmatrix.decide.words import Statement, sentence, state, where
from leakmatrix.measurements.leak.compare import leak_differences, rate
from leakmatrix.model.differences import WORSE, Difference
from leakmatrix.model.results import Result, Run, outcome_of
from leakmatrix.model.units import times

_LABELS = {
    "crash": "New",
    "new leak": "New",
    "slower": "New",
    "worse leak": "Worse",
    "fixed": "Fixed",
    "smaller leak": "Better",
}


@dataclass(frozen=True)
class News:
    """One thing that is different about one result."""

    result: Result
    before: Result | None
    difference: Difference

    @property
    def is_worse(self) -> bool:
        return self.difference.kind in WORSE


def preceding(run: Run, earlier: Sequence[Run]) -> list[Run]:
    """The runs that `run` can be held against."""
    return [
        other for other in earlier if other.trusted and other.id != run.id and other.started <= run.started
    ]


def news(run: Run, earlier: Sequence[Run]) -> list[News]:
    """A finding that was never measured before counts as new."""
    history = History(preceding(run, earlier))
    return [
        item
        for result in run.results
        if result.is_measured
        for past in [history.results(result)[::-1]]
        for item in (*_leak_news(result, past), *_timing_news(result, past))
        if item.difference.kind in _LABELS
    ]


def changes(run: Run, earlier: Sequence[Run]) -> list[Statement]:
    """The news as statements, one for each case and kind, and what `known` lists in vain."""
    groups: dict[tuple[str, str, bool, bool], list[News]] = defaultdict(list)
    for item in news(run, earlier) if preceding(run, earlier) else []:
        label, known = _LABELS[item.difference.kind], item.result.known is not None
        if item.before or not known:
            groups[label, item.result.case, known, item.before is None].append(item)
    order = list(_LABELS.values())
    statements = [_told(groups[key]) for key in sorted(groups, key=lambda key: order.index(key[0]))]
    return [*statements, *_gone(run)]


def _leak_news(result: Result, past: list[Result]) -> Iterator[News]:
    comparable = (r for r in past if outcome_of(r) or (r.is_measured and result.status != "leak"))
    before = next((r for r in past if outcome_of(r)), None) if outcome_of(result) == "pass" else None
    if before := before or next(comparable, None):
        yield from (News(result, before, difference) for difference in leak_differences(before, result))
    elif result.status == "failed":
        yield News(result, None, Difference("crash", f"fails: {result.reason.rstrip('.')}"))
    elif result.status == "leak":
        text = f"leaks {rate(result.leaks[0])}" if result.leaks else "leaks"
        yield News(result, None, Difference("new leak", text))


def _timing_news(result: Result, past: list[Result]) -> Iterator[News]:
    if result.timing and (slower := result.timing.slower):
        before = next((r for r in past if r.timing), None)
        # A run of only some versions may have lacked the one to be slower than, so look a little further.
        recent = [r.timing.slower for r in past if r.timing][:3]
        if not any(old and (old.axis, old.than) == (slower.axis, slower.than) for old in recent):
            text = f"takes {times(slower.ratio, slower.interval)} as with {slower.axis} {slower.than}"
            yield News(result, before, Difference("slower", text))


def _told(items: list[News]) -> Statement:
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


def _gone(run: Run) -> Iterator[Statement]:
    passing: dict[str, list[Result]] = defaultdict(list)
    for result in run.results:
        if result.known is not None and outcome_of(result) == "pass" and not result.is_finding:
            passing[result.case].append(result)
    for case, results in passing.items():
        yield state(
            f"Gone: {case} passes{where(results)}, though `known` lists it. Narrow that entry.", results
        )
