"""Every report tells a leak in the user's terms first, and keeps leaks of one resource apart."""

import csv
import io
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from leakmatrix.decide.history import History
from leakmatrix.decide.summary import summarize
from leakmatrix.render.junit import render_junit
from leakmatrix.render.markdown import render_markdown
from leakmatrix.render.marks import causes
from leakmatrix.render.spreadsheet import render_csv
from leakmatrix.render.terminal import print_run
from tests.builders import make_result, make_run
from tests.render.samples import held_run

RUN = held_run()
TRACK = RUN.results[0]
IN_ORDER = ["torch.Tensor", "app.Tracker.history (list)", "app.py:41", "torch", "torch 2.5.1", "raw_alloc"]


def assert_in_order(text, facts=IN_ORDER):
    assert text.index(facts[0]) < text.index(facts[-1])
    for fact in facts:
        assert fact in text
        text = text.partition(fact)[2]


def terminal(run):
    console = Console(file=io.StringIO(), width=120)
    print_run(run, console)
    return console.file.getvalue()


def markdown(run):
    tokens = MarkdownIt().parse(render_markdown(run))
    return "".join(part.content for token in tokens for part in token.children or () if part.type == "text")


def junit(run):
    return "\n".join(failure.text for failure in ElementTree.fromstring(render_junit(run)).iter("failure"))


@pytest.mark.parametrize("report", [terminal, markdown, junit])
def test_the_users_terms_come_first_and_no_leak_is_dropped(report):
    text = report(RUN)
    assert_in_order(text)
    assert_in_order(text, ["cupy.ndarray", "app.seen", "cupy", "IExecutionContext", "infer.cpp:41"])
    assert "5 KiB of heap per second" in text


@pytest.mark.parametrize("report", [terminal, markdown, junit])
def test_a_holder_that_looks_like_markup_stays_text(report):
    names = {"object": "<b>Box</b>", "holder": "__main__.f.<locals>.seen['[red]*a*'] (dict)"}
    text = report(make_run([make_result(status="leak", leaks=[TRACK.leaks[0].model_copy(update=names)])]))
    assert_in_order(text, list(names.values()))


def test_the_summary_names_each_cause_and_does_not_blame_the_allocator_for_a_holder():
    assert [finding.text for finding in summarize(RUN).findings] == [
        "track leaks with mylib 1.0: 2 MiB of GPU memory per iteration, and 1 MiB of GPU memory and 300 B of "
        "heap. What survives is torch.Tensor, held by app.Tracker.history (list), allocated at app.py:41 in "
        "update, in the torch pool. The allocation site is in torch 2.5.1 (libc10_cuda.so: raw_alloc). "
        "The leak of 1 MiB of GPU memory is cupy.ndarray, held by app.seen, in the cupy pool.",
        "infer leaks with mylib 1.0: 8 MiB of GPU memory per iteration. "
        "What survives is IExecutionContext, allocated at infer.cpp:41.",
        "script leaks with mylib 1.0: 5 KiB of heap per second.",
    ]


def test_a_reason_that_names_the_holder_is_quoted_and_not_repeated():
    reason = "`app.Tracker.history`, a list, gains one torch.Tensor in each step."
    (finding,) = summarize(make_run([TRACK.model_copy(update={"reason": reason})])).findings
    assert finding.text.endswith(
        f"heap. {reason} The leak of 1 MiB of GPU memory is cupy.ndarray, held by app.seen, in the cupy pool."
    )


def test_two_leaks_in_one_pool_are_not_taken_for_a_range():
    live = TRACK.leaks[0]
    idle = live.model_copy(update={"per_iteration": 4096, "object": None, "holder": None, "idle": True})
    (finding,) = summarize(make_run([make_result(status="leak", leaks=[live, idle])])).findings
    assert ": 2 MiB of GPU memory per iteration, and 4 KiB of GPU memory." in finding.text
    assert finding.text.endswith("in idle blocks of the torch pool.")


def test_a_symptom_goes_with_the_cause_in_its_own_pool():
    tensor, array, cost = TRACK.leaks
    assert causes(TRACK) == [(tensor, []), (array, [cost])]


def test_history_adds_up_the_leaks_of_one_resource():
    assert [point.rate for point in History([RUN]).of(TRACK).points] == [3 * 2**20]


def test_a_square_marks_a_rate_per_second():
    assert_in_order(terminal(RUN), ["leak 5 KiB/s heap", "per second where marked /s"])


def test_the_csv_has_a_column_for_each_field():
    track, infer, script = csv.DictReader(io.StringIO(render_csv(RUN)))
    assert_in_order(" ".join(track[c] for c in ("object", "holder", "line", "pool", "package", "site")))
    assert "cupy.ndarray, held by app.seen" in track["leaks"]
    assert infer["line"] == "infer.cpp:41"
    assert (script["per_iteration"], script["per_second"]) == ("", "5120.0")


@pytest.mark.browser
def test_the_page_folds_the_stack_away_and_finds_a_holder(show):
    page = show(RUN, link=TRACK.id)
    cause = page.locator(".result:target .cause").first
    assert_in_order(cause.inner_text())
    assert "0x1a2b" not in cause.inner_text()
    cause.locator("summary").click()
    assert "libc10_cuda.so +0x1a2b (torch 2.5.1)" in cause.inner_text()
    page.keyboard.press("Escape")
    page.get_by_role("searchbox").fill("tracker.history")
    assert page.locator(".grid tbody th b:visible").all_inner_texts() == ["track"]
