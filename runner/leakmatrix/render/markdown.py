"""Writes a Markdown summary for CI job summaries and pull requests."""

import re
from collections.abc import Iterable, Iterator, Sequence

from leakmatrix.decide.summary import summarize
from leakmatrix.model.results import Run
from leakmatrix.render import text_tables
from leakmatrix.render.marks import rates_note
from leakmatrix.render.text import one_line

MAX_BYTES = 60_000
"""A GitHub comment holds 65,536 characters."""

MAX_COLUMNS = 8
"""A pull request comment shows this many columns without scrolling sideways."""
MAX_ROWS = 60
MAX_ITEMS = 15
"""With more rows or list items than these, a comment takes over the pull request."""
_MAX_HEADING_CHARS = 120
_MAX_LABEL_CHARS = 160
_MAX_TEXT_CHARS = 900
"""These three limits keep one very long name or message from using up MAX_BYTES."""
CUT = "\nThe rest is on the page, index.html.\n"

# This matches what starts inline markup, a link or an emoji. An underscore inside a word is text, and is
# left alone to keep the source readable.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d*)([-+]|[.)](?= |$))")


def render_markdown(run: Run, earlier: Sequence[Run] = ()) -> str:
    """Returns the answer first and the matrix last, in at most MAX_BYTES."""
    lines: list[str] = []
    room = MAX_BYTES - len(CUT)
    for line in _lines(run, earlier):
        room -= len(line.encode()) + 1
        if room < 0:
            return "".join(lines) + CUT
        lines.append(f"{line}\n")
    return "".join(lines)


def _lines(run: Run, earlier: Sequence[Run]) -> Iterator[str]:
    summary = summarize(run, earlier)
    yield from (f"## leakmatrix: {as_markdown(summary.headline)}", "")
    for warning in summary.warnings:
        yield from (f"> **Warning:** {as_markdown(warning.text)}", "")
    yield from (f"Run {as_markdown(run.id)}. {text_tables.totals(run)}.", "")
    for title, statements in text_tables.sections(summary):
        yield from _list(title, [statement.text for statement in statements])
    tables, left_out = text_tables.tables(run, max_columns=MAX_COLUMNS, max_rows=MAX_ROWS)
    if tables or left_out:
        yield from ("### Matrix", "", as_markdown(f"Leaks are {rates_note(run.results)}. {left_out}"))
    for table in tables:
        yield ""
        yield _row(as_markdown(heading, _MAX_HEADING_CHARS) for heading in ("case", *table.headings))
        yield _row(["---"] * (1 + len(table.headings)))
        for row in table.rows:
            squares = (f"{kind.symbol} {text}" if kind else text for kind, text in row.squares)
            yield _row([as_markdown(row.label, _MAX_LABEL_CHARS), *squares])
        if table.note:
            yield from ("", as_markdown(table.note))


def _list(title: str, items: list[str]) -> Iterator[str]:
    yield from (f"### {title}", "")
    yield from (f"- {as_markdown(item)}" for item in items[:MAX_ITEMS])
    if len(items) > MAX_ITEMS:
        yield f"- and {len(items) - MAX_ITEMS:,} more"
    yield ""


def _row(squares: Iterable[str]) -> str:
    return f"| {' | '.join(squares)} |"


def as_markdown(text: str, limit: int = _MAX_TEXT_CHARS) -> str:
    """Escapes users' text, so that it shows as one line of plain text."""
    line = _LIST_MARKER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text, limit)))
    # No escape keeps GitHub or GitLab from reading @name as a mention; an invisible word joiner does.
    return line.replace("@", "@\N{WORD JOINER}")
