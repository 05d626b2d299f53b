"""The phrases that summaries, advice and reports share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from leakmatrix.model.results import Measure, Result
from leakmatrix.model.versions import describe

MAX_LISTED = 4
"""A sentence with more names than this is hard to read."""
MAX_LISTED_IN_FULL = 12
"""This limit is for lists whose items are the answer, such as the versions that were tried."""
_MAX_CELLS_NAMED = 2
"""A cell takes several words, so more cells than this are only counted."""


@dataclass(frozen=True)
class Statement:
    """A piece of text for a person, with the ids of the results that support it."""

    text: str
    result_ids: tuple[str, ...] = ()


def state(text: str, results: Iterable[Result] = ()) -> Statement:
    return Statement(text, tuple(dict.fromkeys(result.id for result in results)))


def count(number: int, noun: str) -> str:
    """Returns a number with its noun: "1 result", "1,200 results"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str], last: str = "and", limit: int = MAX_LISTED) -> str:
    """Joins items as "a, b and c", or as "a, b, c and 9 more"."""
    shown = list(items) if len(items) <= limit else [*items[: limit - 1], f"{len(items) - limit + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def noun_of(measure: Measure) -> str:
    """Returns what a measurement checks, as it is written in a sentence."""
    return "leaks" if measure == "leak" else measure


def sentence(text: str) -> str:
    return text.strip().rstrip(".") + "."


def where(results: Sequence[Result]) -> str:
    """Returns " with cuda 12.4" or " in 3 cells", or an empty string for a case that needs no axis."""
    cells = list(dict.fromkeys(describe(result.cell) for result in results))
    if len(cells) > _MAX_CELLS_NAMED:
        return f" in {count(len(cells), 'cell')}"
    return f" with {' and with '.join(cells)}" if any(cells) else ""
