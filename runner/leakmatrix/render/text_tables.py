"""Fits a run into a bounded number of lines of text, for the terminal and the Markdown summary."""

from dataclasses import dataclass

from leakmatrix.decide.phrases import count
from leakmatrix.decide.summary import Statement, Summary
from leakmatrix.model import units
from leakmatrix.model.results import Run
from leakmatrix.render.marks import Kind, finding_kinds, mark_of, tally
from leakmatrix.render.matrix import Matrix
from leakmatrix.render.tables import Row, Square, tables_by_needs


@dataclass(frozen=True)
class TextRow:
    label: str
    squares: list[tuple[Kind | None, str]]


@dataclass(frozen=True)
class TextTable:
    headings: list[str]
    rows: list[TextRow]
    note: str
    """A sentence that names the axes along which the results are shared, if there are any."""


def tables(run: Run, *, max_columns: int, max_rows: int) -> tuple[list[TextTable], str]:
    """Returns the matrix, and a line about what was left out.

    If not all rows fit, findings are kept first.
    """
    matrix = Matrix(run)
    groups = list(tables_by_needs(matrix, max_columns))
    skipped = dict.fromkeys(name for name, case in matrix.cases.items() if case.is_skipped)
    rows = [row for table, _ in groups for row in table.rows if row.case.name not in skipped]
    kept = set(map(id, sorted(rows, key=_urgency)[:max_rows]))
    texts = []
    for table, others in groups:
        headings = [
            ", ".join(map(" ".join, zip(table.axis_names, column, strict=True))) or "result"
            for column in table.columns
        ]
        note = f"Shared: these hold for any {', '.join(others)}." if others else ""
        if shown := [_text_row(row) for row in table.rows if id(row) in kept]:
            texts.append(TextTable(headings, shown, note))
    left_out = []
    if hidden := len(rows) - len(kept):
        left_out.append(f"{count(hidden, 'more row')} on the page; findings are shown first.")
    if skipped:
        left_out.append(f"Skipped in every cell: {', '.join(skipped)}.")
    return texts, " ".join(left_out)


def sections(summary: Summary) -> list[tuple[str, list[Statement]]]:
    """Returns the summary's lists that are not empty, with their titles."""
    titled = {
        "Findings": summary.findings,
        "Changes": summary.changes,
        "What to move to": summary.advice,
        "Advisories": summary.advisories,
    }
    return [(title, statements) for title, statements in titled.items() if statements]


def totals(run: Run) -> str:
    """Counts the results by kind: "12 results: 2 leak, 10 clean"."""
    kinds = ", ".join(f"{number:,} {kind.word}" for kind, number in tally(run.results))
    return f"{count(len(run.results), 'result')}: {kinds}" if kinds else "No results"


def _urgency(row: Row) -> tuple[bool, bool, bool]:
    results = [square.entry.result for square in row.squares if square.entry]
    return (
        not any(result.is_finding and result.known is None for result in results),
        not any(result.is_finding for result in results),
        not any(result.status == "error" for result in results),
    )


def _text_row(row: Row) -> TextRow:
    label = f"{row.case.name} ({row.label})" if row.versions else row.case.name
    return TextRow(label, [_text(square) for square in row.squares for _ in range(square.span)])


def _text(square: Square) -> tuple[Kind | None, str]:
    if square.entry is None:
        return None, "not run" if square.exists else ""
    result = square.entry.result
    mark = mark_of(result)
    words = [mark.kind.word, mark.figure, mark.note]
    if result.timing:
        words.append(f"({units.duration(result.timing.median_s)})")
    words += [f"({kind.word})" for kind in finding_kinds(result)[1:]]
    if result.is_finding and result.known is not None:
        words.append("(known)")
    return mark.kind, " ".join(filter(None, words))
