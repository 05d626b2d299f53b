"""Writes a bundle's README.md, and the charts that it shows."""

import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import escape

from leakmatrix.app.repro.findings import findings
from leakmatrix.app.repro.subject import Subject
from leakmatrix.decide import origin
from leakmatrix.model.rates import rate
from leakmatrix.model.units import duration
from leakmatrix.model.versions import describe
from leakmatrix.render import charts, marks
from leakmatrix.render.markdown import as_markdown
from leakmatrix.render.text import visible


def write_report(folder: Path, subject: Subject, stack: dict[str, Any]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(md=as_markdown, xml=lambda text: escape(visible(text)), block=_block)
    templates.globals.update(
        charts=charts, origin=origin, marks=marks, rate=rate, describe=describe, duration=duration
    )
    drawn = charts.growth_charts(subject.result, subject.control)
    files = {f"growth-{number}.svg": chart for number, chart in enumerate(drawn, 1)}
    for name, chart in files.items():
        text = templates.get_template("chart.svg").render(chart=chart)
        (folder / name).write_text(text, encoding="utf-8")
    notes = dict.fromkeys(finding.note for finding in findings(subject.result) if finding.note)
    text = templates.get_template("report.md").render(**vars(subject), stack=stack, files=files, notes=notes)
    (folder / "README.md").write_text(text, encoding="utf-8")


def _block(text: str) -> str:
    """Returns a fenced code block that nothing in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{visible(text).strip()}\n{fence}"
