"""Prints a run in the terminal: the matrix, then what it means."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from leakmatrix.decide.summary import summarize
from leakmatrix.model.results import Run
from leakmatrix.render import text_tables
from leakmatrix.render.marks import rates_note
from leakmatrix.render.text import one_line, visible

MAX_ROWS = 60
MAX_LINES = 20
"""With more table rows or statements than these, the output scrolls far out of view."""
LABEL_WIDTH = 24
COLUMN_WIDTH = 14
"""These two widths fit a typical case name and a mark such as "leak 4 KiB heap"."""
_MAX_LINE_CHARS = 2000
"""This limit keeps one very long name or message from filling the screen."""

_STYLES = {
    "leak": "bold red",
    "failed": "bold magenta",
    "output": "bold magenta",
    "memory": "bold yellow",
    "slower": "bold yellow",
    "error": "yellow",
    "inconclusive": "yellow",
    "skipped": "dim",
    "timed": "blue",
    "measured": "blue",
    "bounded": "cyan",
    "clean": "green",
}


def plain(text: str, style: str = "") -> Text:
    """Prepares users' text for printing, with no markup and with control characters spelled out."""
    return Text(visible(text), style)


def print_run(run: Run, console: Console, earlier: Sequence[Run] = ()) -> None:
    """Prints the matrix and its summary. The answer comes last, so that it stays on the screen."""
    columns = max(1, (console.width - LABEL_WIDTH) // COLUMN_WIDTH)
    tables, left_out = text_tables.tables(run, max_columns=columns, max_rows=MAX_ROWS)
    for table in tables:
        console.print(_table(table, console))
        if table.note:
            console.print(_line(table.note, "dim", console))
        console.print()
    for text, style in _summary(run, earlier, left_out):
        console.print(_line(text, style, console), soft_wrap=True)


def _summary(run: Run, earlier: Sequence[Run], left_out: str) -> Iterator[tuple[str, str]]:
    summary = summarize(run, earlier)
    if left_out:
        yield left_out, "dim"
    has_leaks = any(result.status == "leak" for result in run.results)
    rates = f" Leaks are {rates_note(run.results)}." if has_leaks else ""
    yield f"{text_tables.totals(run)}.{rates}", "dim"
    for title, statements in text_tables.sections(summary):
        yield from (("", ""), (title, "bold"))
        yield from ((f"- {statement.text}", "") for statement in statements[:MAX_LINES])
        if len(statements) > MAX_LINES:
            yield f"and {len(statements) - MAX_LINES:,} more on the page", "dim"
    yield "", ""
    yield from ((f"Warning: {warning.text}", "bold yellow") for warning in summary.warnings)
    yield summary.headline, "bold"


def _table(source: text_tables.TextTable, console: Console) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("case", *source.headings):
        table.add_column(_line(heading, "", console), overflow="fold")
    for row in source.rows:
        squares = (_line(text, _STYLES[kind.key] if kind else "dim", console) for kind, text in row.squares)
        table.add_row(_line(row.label, "", console), *squares)
    return table


def _line(text: str, style: str, console: Console) -> Text:
    """Returns the text on one line, in characters that the console can encode."""
    line = (
        one_line(text, _MAX_LINE_CHARS).encode(console.encoding, "backslashreplace").decode(console.encoding)
    )
    return plain(line, style)
