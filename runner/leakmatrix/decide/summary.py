"""Summarises a run in a few sentences: what is wrong, what is new, and what to move to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from leakmatrix.decide.advice import advice
from leakmatrix.decide.advisories import run_warnings
from leakmatrix.decide.changes import changes
from leakmatrix.decide.findings import Finding, findings
from leakmatrix.decide.phrases import MAX_LISTED_IN_FULL, Statement, count, listing, sentence, state
from leakmatrix.model.results import Run, outcome_of

_MAX_HEADLINE_CASES = 2
"""The headline is also the page's title, so it must fit on about one line."""

__all__ = ["Statement", "Summary", "summarize"]


@dataclass(frozen=True)
class Summary:
    headline: str
    findings: list[Statement]
    """A statement for each case that has a finding."""
    changes: list[Statement]
    """The changes since the last comparable run."""
    advice: list[Statement]
    warnings: list[Statement]
    """The reasons why the run may prove less than it seems to."""
    advisories: list[Statement] = field(default_factory=list)
    """The leaks that the atlas has found in the run's libraries, whatever the run itself found."""


def summarize(run: Run, earlier: Sequence[Run] = ()) -> Summary:
    found = findings(run)
    return Summary(
        headline=_headline(run, found),
        findings=[finding.statement for finding in found],
        changes=changes(run, earlier) if run.trusted else [],
        advice=advice(run),
        warnings=list(_warnings(run)),
        advisories=list(map(state, run_warnings(run))),
    )


def _headline(run: Run, found: list[Finding]) -> str:
    measured = sum(result.is_measured for result in run.results)
    if not run.trusted:
        return "This run cannot be trusted: a self-check gave the wrong answer."
    if not measured and not found:
        return "Nothing was measured."
    if new := [finding for finding in found if not finding.known]:
        fresh = [finding.brief if new[1:] else finding.whole for finding in new]
        shown, hidden = fresh[:_MAX_HEADLINE_CASES], fresh[_MAX_HEADLINE_CASES:]
        more = f"; {count(len(hidden), 'more case')} with findings" if hidden else ""
        return f"{'; '.join(shown)}{more}."
    text = f"{'Only known findings' if found else 'No finding'} in {count(measured, 'measured result')}"
    if not found and not any(map(outcome_of, run.results)):
        text += ", none checked for leaks"
    if missing := len(run.results) - measured:
        text += f"; {missing:,} had no verdict"
    return text + ("." if run.complete else "; the run is incomplete.")


def _warnings(run: Run) -> Iterator[Statement]:
    if not run.trusted:
        checks = " ".join(dict.fromkeys(f"{r.case}: {sentence(r.reason)}" for r in run.controls))
        yield state(
            f"A self-check gave the wrong answer, so no verdict here can be trusted. {checks}".strip()
        )
    if not run.complete:
        yield state("The run is incomplete. `leakmatrix run --resume` finishes it.")
    if not any(result.is_measured for result in run.results):
        yield state("Nothing was measured, so this run says nothing about leaks.")
    phrases = {
        "error": "could not be measured",
        "inconclusive": "reached no verdict",
        "skipped": "did not run",
    }
    for status, phrase in phrases.items():
        if results := [result for result in run.results if result.status == status]:
            cases = listing(list(dict.fromkeys(result.case for result in results)))
            reasons = Counter(result.reason for result in results)
            lead = ":" if len(reasons) == 1 else ". The most common reason:"
            reason = sentence(reasons.most_common(1)[0][0])
            yield state(f"{count(len(results), 'job')} {phrase} ({cases}){lead} {reason}", results)
    untimed = [r for r in run.results if "timing" in r.measured and not r.timing and outcome_of(r) == "pass"]
    if untimed:
        yield state(f"{count(len(untimed), 'result')} passed the leak check but could not be timed.", untimed)
    if partly_watched := [r for r in run.results if r.gpu and r.unwatched and outcome_of(r) == "pass"]:
        resources = listing(
            list(dict.fromkeys(name for r in partly_watched for name in r.unwatched)),
            limit=MAX_LISTED_IN_FULL,
        )
        yield state(
            f"{count(len(partly_watched), 'result')} passed without watching {resources}.", partly_watched
        )
