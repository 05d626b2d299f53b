"""`known` with a ceiling and a site."""

import re

import pytest

from leakmatrix.decide.outcome import exit_code
from leakmatrix.decide.summary import summarize
from leakmatrix.execute.assemble import with_results
from leakmatrix.model.known import known_reason
from leakmatrix.model.results import Frame, Known, Leak, Regression
from leakmatrix.spec.forms import amount
from tests.builders import make_result, make_run

CREATE = "libcudnn.so.9: cudnnCreate"


def leak(rate, site=CREATE, resource="heap", **fields):
    return Leak(resource=resource, per_iteration=rate, site=site, **fields)


def judged(leaks, *entries, status="leak", **fields):
    result = make_result(status=status, leaks=leaks, known_entries=list(range(len(entries))), **fields)
    run = make_run([result], known=[Known(case="decode", reason="bug 7", **entry) for entry in entries])
    return with_results(run, [result.id], {result.id: result})


SMALL = {"up_to": {"heap": 100}}


@pytest.mark.parametrize(
    ("leaks", "entries", "is_known"),
    [
        ([leak(1e7)], [{}], True),
        ([leak(100)], [SMALL], True),
        ([leak(103)], [SMALL], True),
        ([leak(120)], [SMALL], False),
        ([leak(80), leak(80, "libother.so: f")], [SMALL], False),
        ([leak(80), leak(1, resource="stream")], [SMALL], False),
        ([leak(1e7)], [{"site": "*cudnnCreate*"}], True),
        ([leak(80)], [{"site": "cudnnCreate"}], True),
        (
            [leak(80, "x", stack=[Frame(library="libcudnn.so.9", function="cudnnCreate")])],
            [{"site": "cudnnC*"}],
            True,
        ),
        ([leak(80, None)], [{"site": "*cudnnCreate*"}], False),
        ([leak(80), leak(5, "libother.so: f")], [{"site": "*cudnnCreate*"}], False),
        ([leak(500), leak(80, "libother.so: f")], [SMALL, {"site": "*cudnn*"}], True),
        ([leak(500)], [SMALL | {"site": "*cudnn*"}], False),
        ([leak(1, resource="stream"), leak(9e3, symptom_of="stream")], [{"up_to": {"stream": 1}}], True),
        (
            [leak(1, resource="stream"), leak(9e3, symptom_of="stream")],
            [{"up_to": {"stream": 1, "heap": 9}}],
            False,
        ),
    ],
)
def test_growth_beyond_the_ceiling_or_elsewhere_is_a_finding(leaks, entries, is_known):
    run = judged(leaks, *entries)
    assert exit_code(run) == (0 if is_known else 1)
    assert ("`known` allows only" in summarize(run).findings[0].text) != is_known


def test_a_ceiling_hides_neither_a_crash_nor_a_regression():
    assert exit_code(judged([], SMALL, status="failed")) == 1
    assert exit_code(judged([], {}, status="failed")) == 0
    result = judged([leak(80)], SMALL).results[0]
    changed = Regression(measure="output", axis="mylib", than="0.9", text="returns 2 instead of 1")
    assert (
        known_reason(result.model_copy(update={"regressions": [changed]}), [Known(case="decode", **SMALL)])
        is None
    )


def test_a_leak_that_creeps_over_its_ceiling_is_new_once():
    runs = [judged([leak(rate)], SMALL) for rate in (100, 104, 108, 109)]
    assert [exit_code(run, runs[:at], "new") for at, run in enumerate(runs)] == [0, 0, 1, 0]


@pytest.mark.parametrize("rate", [0.3, 96, 810, 10_000, 3e7, 5e12])
def test_the_suggested_ceiling_can_be_pasted_and_covers_the_leak(rate):
    suggested = re.search(
        r"add `up_to: \{heap: (.*)\}`", summarize(judged([leak(rate)], {})).findings[0].text
    )
    assert 1.2 * rate < amount(suggested[1]) < 1.4 * rate
    assert "add `up_to" not in summarize(judged([leak(rate)], {"up_to": {"heap": rate}})).findings[0].text


def test_an_entry_that_matches_nothing_is_reported():
    def changes(run):
        return " ".join(statement.text for statement in summarize(run).changes)

    assert "no leak of decode is at *cublas*" in changes(judged([leak(80)], {"site": "*cublas*"}))
    assert "decode passes" in changes(judged([], SMALL, status="clean"))
    entry = Known(case="decode", when={"mylib": ["0.1"]})
    assert "matches no result" in changes(make_run([make_result()], known=[entry], is_narrowed=False))
    assert changes(make_run([make_result()], known=[entry], is_narrowed=True)) == ""


def test_a_matrix_file_gives_the_ceiling_and_the_site(run, write):
    source = "import ctypes\nmalloc = ctypes.CDLL(None).malloc\ndef step(_): malloc({})\n"
    write("small.py", source.format(100))
    write("large.py", source.format(100_000))
    cases = [{"path": f"{name}.py", "gpu": False, "iterations": 512} for name in ("small", "large")]
    known = [{"case": name, "up_to": {"heap": "100 B"}, "site": "*.py:3*"} for name in ("small", "large")]
    ran = run({"cases": cases, "known": known})
    assert (ran.one("small")["known"], ran.one("large")["known"], ran.code) == ("known", None, 1)
