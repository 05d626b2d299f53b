"""The phrases that decisions are written in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from leakmatrix.model.results import Result
from leakmatrix.model.versions import describe


@dataclass(frozen=True)
class Statement:
    """Plain text for a person, and the results that bear it out."""

    text: str
    result_ids: tuple[str, ...] = ()


def state(text: str, results: Iterable[Result] = ()) -> Statement:
    return Statement(text, tuple(dict.fromkeys(result.id for result in results)))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str], last: str = "and", most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c and 9 more"."""
    shown = list(items) if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def sentence(text: str) -> str:
    return text.strip().rstrip(".") + "."


def where(results: Sequence[Result]) -> str:
    """Such as " with cuda 12.4" or " in 3 cells"; nothing for a case that needs no axis."""
    cells = list(dict.fromkeys(describe(result.cell) for result in results))
    if len(cells) > 2:
        return f" in {count(len(cells), 'cell')}"
    return f" with {' and with '.join(cells)}" if any(cells) else ""
