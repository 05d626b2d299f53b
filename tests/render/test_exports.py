import csv
import io
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from leakmatrix.render.junit import render_junit
from leakmatrix.render.markdown import CUT, MAX_BYTES, render_markdown
from leakmatrix.render.outputs import write_reports
from leakmatrix.render.spreadsheet import render_csv
from leakmatrix.render.text import one_line, visible
from tests.builders import make_result, make_run
from tests.render import samples

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def outcomes(run):
    tests = ElementTree.fromstring(render_junit(run)).iter("testcase")
    return {
        (test.get("classname"), test.get("name")): next(
            (c.tag for c in test if c.tag != "system-out"), "pass"
        )
        for test in tests
    }


def csv_rows(run):
    return list(csv.DictReader(io.StringIO(render_csv(run), newline="")))


def test_junit_passes_only_what_passed():
    found = outcomes(samples.small_run())
    assert [found["decode", f"dnn {v}"] for v in ("1.0", "2.0", "2.1")] == ["failure", "failure", "error"]
    assert [found["compile", f"kit {v}"] for v in "123"] == ["pass", "skipped", "skipped"]
    assert [found["wrap", f"kit {v}"] for v in "123"] == ["pass", "pass", "failure"]


def test_junit_counts_and_gives_the_evidence():
    root = ElementTree.fromstring(render_junit(samples.small_run()))
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["19", "7", "1"]
    assert root.find("testsuite[@name='compile']").get("skipped") == "2"
    evidence = root.find(".//failure").text
    assert (
        "1 module per iteration\n  Python line: handle.py:12 in step\n  Made by: libdnn.so: dnnCreate"
        in evidence
    )
    assert "leakmatrix run --case handle" in evidence


@pytest.mark.parametrize(
    ("run", "check"),
    [
        (samples.skipped_run(), "measured"),
        (make_run([make_result()], trusted=False), "self-checks"),
        (make_run([make_result()], complete=False), "complete"),
    ],
)
def test_junit_is_never_green_for_a_run_that_proves_nothing(run, check):
    assert outcomes(run)["leakmatrix", check] == "error"


def test_junit_names_tell_gpu_models_apart():
    run = samples.two_gpu_run()
    assert len(outcomes(run)) == len(run.results)


def test_junit_keeps_users_text():
    failure = ElementTree.fromstring(render_junit(samples.hostile_run()).encode()).find(".//failure")
    assert failure.get("message") == visible(samples.HOSTILE)


def test_markdown_gives_the_answer_and_the_matrix():
    html = MARKDOWN.render(render_markdown(samples.small_run(), samples.nights_before()))
    assert html.startswith("<h2>leakmatrix: handle leaks")
    assert "<h3>Changes</h3>" in html
    assert "<td>▲ leak 8 MiB GPU memory</td>" in html
    assert html.count("<table>") == 3


@pytest.mark.parametrize(
    "name", [samples.HOSTILE, "1. a", "- a", "+ a", "# a", "~~a~~", "a\\", "a_b __c__", "---"]
)
def test_markdown_keeps_users_text(name):
    source = render_markdown(make_run([make_result(name, status="leak")]))
    blocks = MARKDOWN.parse(source)
    inline = [block.children for block in blocks if block.type == "inline"]
    assert {token.type for tokens in inline for token in tokens} == {"text"}
    texts = ["".join(token.content for token in tokens).replace("\N{WORD JOINER}", "") for tokens in inline]
    assert one_line(name, 160) in texts
    assert any(text.startswith(f"{one_line(name, 600)} leaks") for text in texts)
    assert not any(trigger in source for trigger in ("@g", "http://", "www.f"))


def test_markdown_fits_a_comment_whatever_the_run():
    wide = "\N{DROPLET}" * 500
    results = [make_result(f"{wide}{at}", {f"{wide}{at}": wide}, "leak") for at in range(5)]
    results += [make_result(f"{at}{wide}", {}, "failed", reason=wide) for at in range(200)]
    text = render_markdown(make_run(results))
    assert len(text.encode()) <= MAX_BYTES
    assert text.endswith(CUT)


def test_csv_has_a_row_for_each_result():
    rows = csv_rows(samples.small_run())
    assert len(rows) == 19
    leak = next(row for row in rows if row["case"] == "decode")
    assert [leak[key] for key in ("cell.kit", "cell.dnn", "status", "resource")] == [
        "",
        "1.0",
        "leak",
        "device",
    ]
    assert float(leak["per_iteration"]) == 8 * 2**20
    assert next(row for row in rows if row["case"] == "wrap")["measured"] == "timing"


@pytest.mark.parametrize("text", [samples.HOSTILE, "+1", "-1", "@a", " =1", "\t=1", "\n=1"])
def test_csv_holds_no_formula(text):
    (row,) = csv_rows(make_run([make_result(text, {text: text}, "leak", reason=text, site=text, known=text)]))
    assert row["case"] == row["site"] == f"'{visible(text)}"
    assert not any(field.lstrip().startswith(("=", "+", "-", "@")) for field in (*row, *row.values()))


def test_all_four_are_written_without_control_characters(tmp_path):
    assert write_reports(samples.hostile_run(), tmp_path) == tmp_path / "index.html"
    texts = {file.name: file.read_text("utf-8") for file in tmp_path.iterdir()}
    assert texts.keys() == {"index.html", "junit.xml", "summary.md", "results.csv"}
    for text in texts.values():
        assert "ud800" in text
        assert not set(text) & set("\x00\x07\x1b\x9b\u202e\uffff")
