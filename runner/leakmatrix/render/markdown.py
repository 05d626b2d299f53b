"""A Markdown summary for CI job summaries and pull requests."""

import re
from collections.abc import Iterable, Iterator, Sequence

from leakmatrix.decide.summary import summarize
from leakmatrix.model.results import Run
from leakmatrix.render import digest
from leakmatrix.render.text import one_line

MAX_BYTES = 60_000
"""A GitHub comment holds 65,536 characters."""

MAX_COLUMNS = 8
MAX_ROWS = 60
MAX_ITEMS = 15
CUT = "\nThe rest is on the page, index.html.\n"

# What starts inline markup, a link or an emoji. An underscore inside a word is plain text, and is
# left alone to keep the source readable.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d*)([-+]|[.)](?= |$))")


def render_markdown(run: Run, earlier: Sequence[Run] = ()) -> str:
    """The answer first and the matrix last, in at most MAX_BYTES."""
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
    yield from (f"Run {as_markdown(run.id)}. {digest.totals(run)}.", "")
    for title, statements in digest.sections(summary):
        yield from _list(title, [statement.text for statement in statements])
    tables, left_out = digest.text_tables(run, max_columns=MAX_COLUMNS, max_rows=MAX_ROWS)
    if tables or left_out:
        yield from ("### Matrix", "", as_markdown(f"Leaks are per iteration. {left_out}"))
    for table in tables:
        yield ""
        yield _row(as_markdown(heading, 120) for heading in ("case", *table.headings))
        yield _row(["---"] * (1 + len(table.headings)))
        for row in table.rows:
            squares = (f"{kind.symbol} {text}" if kind else text for kind, text in row.squares)
            yield _row([as_markdown(row.label, 160), *squares])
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


def as_markdown(text: str, limit: int = 600) -> str:
    line = _LIST_MARKER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text, limit)))
    # No escape keeps a forge from reading @name as a mention; an invisible word joiner does.
    return line.replace("@", "@\N{WORD JOINER}")
