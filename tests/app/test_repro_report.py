from markdown_it import MarkdownIt

from leakmatrix.app.repro.report import write_report
from leakmatrix.app.repro.subject import Subject
from leakmatrix.plan.jobs import make_plan
from leakmatrix.spec.reader import read_matrix
from tests.render.samples import held_run


def test_the_report_leads_with_the_object_and_its_holder_as_text(write, tmp_path):
    write("track.py", "def step(state): pass")
    (job,) = make_plan(read_matrix(write("matrix.yaml", {"cases": ["track.py"]}))).jobs
    run = held_run()
    leak = run.results[0].leaks[0].model_copy(update={"holder": "__main__.f.<locals>.seen (list)"})
    subject = Subject(job, run.results[0].model_copy(update={"leaks": [leak]}), run, [], None)
    stack = {
        "layout": {"in_image": []},
        "withheld": [],
        "wheels_for": ["3", "11", "x86_64"],
        "components": [],
    }
    write_report(tmp_path, subject, stack)
    html = MarkdownIt().render((tmp_path / "README.md").read_text())
    assert html.startswith("<h1>track: leak")
    assert (
        "<li>Object: torch.Tensor</li>\n<li>Held by: __main__.f.&lt;locals&gt;.seen (list)</li>\n"
        "<li>Python line: app.py:41 in update</li>\n<li>Pool: torch</li>\n<li>Package: torch 2.5.1</li>\n"
        "<li>Made by: libc10_cuda.so: raw_alloc</li>"
    ) in html
    assert "libc10_cuda.so +0x1a2b  (torch 2.5.1)" in html
