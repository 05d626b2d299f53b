"""The `leakmatrix history` command."""

import json
from dataclasses import asdict

from leakmatrix.cli import console, options
from leakmatrix.cli.selection import parse_selector
from leakmatrix.decide.history import History, Timeline
from leakmatrix.decide.phrases import count, where
from leakmatrix.decide.stored import narrow, newest_results, stored_runs
from leakmatrix.model.results import Result

_MAX_MARKS = 40
"""The marks of this many runs fit beside a case's name in 80 columns."""
_MARKS = {
    "clean": ".",
    "bounded": "b",
    "leak": "L",
    "failed": "F",
    "inconclusive": "?",
    "error": "E",
    "skipped": "-",
}


def history(
    out: options.Out = options.REPORTS,
    cases: options.Cases = None,
    only: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """Say since when each result leaks, what changed in that run, and which results are unstable."""
    chosen = parse_selector(only)
    runs = stored_runs(out)
    index = History(runs)
    timelines = [
        (result, index.of(result)) for result in narrow(newest_results(runs), cases or (), chosen).results
    ]
    if as_json:
        entries = [
            r.model_dump(include={"id", "case", "cell", "gpu"}) | asdict(timeline)
            for r, timeline in timelines
        ]
        print(json.dumps({"runs": [run.id for run in runs if run.trusted], "results": entries}, indent=2))
        return
    shown = [
        (r, timeline)
        for r, timeline in timelines
        if cases or timeline.notes or r.is_finding or not r.is_measured
    ]
    for result, timeline in shown:
        _show(result, timeline)
    if shown:
        legend = ", ".join(f"{mark} {status}" for status, mark in _MARKS.items())
        console.say(f"Oldest run first: {legend}", "dim")
    totals = f"{count(len(runs), 'run')} from {runs[0].started[:10]} to {runs[-1].started[:10]}"
    if untrusted := sum(not run.trusted for run in runs):
        totals += f", of which {untrusted} cannot be trusted and {'is' if untrusted == 1 else 'are'} left out"
    steady = len(timelines) - len(shown)
    console.say(f"{totals}." + (f" Not shown: {count(steady, 'result')} with no finding." if steady else ""))


def _show(result: Result, timeline: Timeline) -> None:
    marks = "".join(_MARKS[point.status] for point in timeline.points[-_MAX_MARKS:])
    gpu = f" on {result.gpu}" if result.gpu else ""
    console.say(f"{result.case}{where([result])}{gpu}  {marks}", "bold")
    for note in timeline.notes:
        console.say(f"  {note}")
