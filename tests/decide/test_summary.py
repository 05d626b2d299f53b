import itertools
import sys

import pytest

from leakmatrix.decide.summary import summarize
from leakmatrix.measurements.timing.compare import mark_slowdowns
from leakmatrix.model.results import CaseInfo, Leak, Loaded
from tests.builders import make_result, make_run, make_timing


def versions(*statuses, case="decode", **fields):
    return [make_result(case, {"mylib": f"1.{n}"}, status, **fields) for n, status in enumerate(statuses)]


def texts(statements):
    return [statement.text for statement in statements]


def test_it_says_what_leaks_whose_it_is_and_where_to_go():
    loaded = [Loaded(library="libmylib.so", path="/lib/libmylib.so", axis="mylib")]
    run = make_run(versions("leak", "leak", "clean", "clean", loaded=loaded))
    summary = summarize(run)
    assert summary.headline == "decode leaks with mylib <= 1.1."
    (finding,) = summary.findings
    assert "4 KiB of heap per iteration. It is the library: mylib allocates it" in finding.text
    assert finding.result_ids == (run.results[0].id, run.results[1].id)
    assert texts(summary.advice) == [
        "The newest combination with no finding: mylib 1.3.",
        "To fix the leak in decode, move from mylib 1.1 to mylib 1.2.",
    ]
    assert summary.changes == summary.warnings == []


def test_a_leak_in_the_case_itself_is_not_put_on_the_library():
    summary = summarize(make_run(versions("leak", "leak", site="decode.so: step")))
    assert summary.findings[0].text.endswith("The case's own code allocates it (decode.so: step).")
    assert texts(summary.advice) == ["No combination passed every case that was measured."]


def test_symptoms_are_told_as_the_cost_of_their_cause():
    leaks = [
        Leak(resource="module", per_iteration=1),
        Leak(resource="heap", per_iteration=39220, symptom_of="module"),
    ]
    (finding,) = summarize(make_run(versions("leak", leaks=leaks))).findings
    assert "1 module per iteration, which costs 38.3 KiB of heap." in finding.text


@pytest.mark.parametrize(
    ("control", "verdict"), [("clean", "passes."), ("leak", "leaks too"), ("error", "did not pass")]
)
def test_a_case_is_shown_beside_its_control(control, verdict):
    cases = [
        CaseInfo(name="decode", needs=["mylib"], control="plain"),
        CaseInfo(name="plain", needs=["mylib"]),
    ]
    run = make_run(versions("leak", "clean") + versions(control, "leak", case="plain"), cases=cases)
    assert f"Its control, plain, {verdict}" in summarize(run).findings[0].text


def test_the_gpu_model_can_be_to_blame():
    run = make_run(versions("leak", "leak", gpu="H100") + versions("clean", "clean", gpu="H200"))
    assert summarize(run).headline == "decode leaks with GPU H100, whatever the mylib."


def test_one_finding_tells_of_leaks_failures_and_slowdowns():
    results = versions("leak", "failed") + [
        make_result(cell={"mylib": f"1.{n}"}, timing=make_timing(n)) for n in (2, 3)
    ]
    run = make_run(results)
    (finding,) = summarize(make_run(mark_slowdowns(results, run.axes))).findings
    assert "It also fails with mylib 1.1: Crashed with SIGSEGV." in finding.text
    assert "It also slows down from mylib 1.2 to 1.3: a step takes 1.50x as long" in finding.text


def test_changes_since_the_last_run():
    before = make_run(versions("clean", "leak", "leak", driver="570"))
    results = [*versions("leak", "clean", driver="580"), versions(*["leak"] * 3, rate=9000, known="filed")[2]]
    assert texts(summarize(make_run(results), [before]).changes) == [
        "New: decode with mylib 1.0 leaks 4 KiB of heap per iteration. "
        "Since the last run, the driver went from 570 to 580.",
        "Worse: decode (known) with mylib 1.2 leaks 8.79 KiB of heap per iteration, up from 4 KiB of heap.",
        "Fixed: decode with mylib 1.1 no longer leaks 4 KiB of heap per iteration. "
        "Since the last run, the driver went from 570 to 580.",
    ]


def test_a_known_leak_that_is_gone_is_reported():
    summary = summarize(make_run(versions("leak", "clean", known="filed")))
    assert summary.headline == "Only known findings in 2 measured results."
    assert summary.findings[0].text.endswith("Known: filed.")
    assert texts(summary.changes) == [
        "Gone: decode passes with mylib 1.1, though `known` lists it. Narrow that entry."
    ]


@pytest.mark.parametrize(
    ("results", "fields", "headline", "warning"),
    [
        (versions("skipped", "skipped"), {}, "Nothing was measured.", "says nothing about leaks"),
        (versions("clean", "clean"), {"trusted": False}, "cannot be trusted", "self-check"),
        (versions("clean"), {"complete": False}, "the run is incomplete", "--resume"),
        (versions("clean", "error"), {}, "1 had no verdict", "1 job could not be measured (decode)"),
        (versions("clean", gpu="H100", unwatched=["event"]), {}, "No finding", "without watching event"),
    ],
)
def test_what_was_not_measured_is_not_called_fine(results, fields, headline, warning):
    summary = summarize(make_run(results, **fields))
    assert headline in summary.headline
    assert warning in summary.warnings[0].text


def test_timing_alone_says_nothing_about_leaks():
    summary = summarize(make_run(versions("clean", "clean", measured=["timing"], timing=make_timing())))
    assert summary.headline.endswith("none checked for leaks.")
    assert "Only timed, not checked for leaks: decode." in summary.advice[0].text


def calls(function):
    """Work, counted in a way that a busy machine does not change."""
    counter = itertools.count()
    sys.setprofile(lambda *_: next(counter))
    try:
        function()
    finally:
        sys.setprofile(None)
    return next(counter)


@pytest.mark.parametrize("grows", ["cells", "cases"])
def test_ten_times_the_results_take_at_most_twelve_times_the_work(grows):
    def work(scale):
        lengths = (2, 5 * scale, 10) if grows == "cells" else (2 * scale, 5, 10)
        places = list(itertools.product(*map(range, lengths)))
        before, run = (
            make_run(
                make_result(
                    f"c{c}", {"a": str(a), "b": str(b)}, "leak" if (a * a + b + c + n) % 3 == 0 else "clean"
                )
                for c, a, b in places
            )
            for n in (0, 1)
        )
        return calls(lambda: summarize(run, [before]))

    assert work(20) <= 12 * work(2)
