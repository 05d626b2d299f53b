"""How a result is written in one square of the matrix, the same in every report."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from leakmatrix.model import units
from leakmatrix.model.resources import MEMORY, Resource
from leakmatrix.model.results import Leak, Result
from leakmatrix.model.versions import describe


@dataclass(frozen=True)
class Kind:
    """What a square shows: a status, or one of the two outcomes of timing that a status hides."""

    key: str
    symbol: str
    word: str
    meaning: str


KINDS = {
    kind.key: kind
    for kind in (
        Kind("leak", "▲", "leak", "keeps growing"),
        Kind("failed", "✕", "failed", "crashed, hung or logged errors"),
        Kind("slower", "◆", "slower", "than the version before"),
        Kind("error", "!", "error", "could not be measured"),
        Kind("inconclusive", "?", "inconclusive", "too few or too noisy samples"),
        Kind("skipped", "○", "skipped", "cannot apply here"),
        Kind("timed", "◷", "timed only", "not checked for leaks"),
        Kind("bounded", "≈", "bounded", "grew, then stopped"),
        Kind("clean", "✓", "clean", "nothing grows"),
    )
}
"""Worst first."""

WEIGHT_STEPS = (2**10, 2**15, 2**20)
"""The bytes an iteration at which a leak is drawn one step heavier."""

# A handle has no size. It ranks by roughly what it holds on to, until a symptom gives the real cost.
_HANDLE_BYTES = {"context": 2**29, "stream": 2**19, "thread": 2**19, "graph": 2**16}
_OTHER_HANDLE_BYTES = 2**10


@dataclass(frozen=True)
class Mark:
    """A result in a few characters."""

    kind: Kind
    figure: str = ""
    """How much: "8 MiB", "1 stream", "1.4x"."""
    note: str = ""
    """Of what, or with what reservation: "GPU memory", "partly watched"."""
    weight: int = 0
    """From 1 to 4 for a leak, by its size."""


def kind_of(result: Result) -> Kind:
    if result.status in ("clean", "bounded", "inconclusive") and result.is_finding:
        return KINDS["slower"]
    if result.status == "clean" and "leak" not in result.measured:
        return KINDS["timed"]
    return KINDS[result.status]


def mark_of(result: Result) -> Mark:
    kind = kind_of(result)
    if kind.key == "slower" and result.timing and result.timing.slower:
        return Mark(kind, f"{result.timing.slower.ratio:.2f}x")
    if kind.key in ("clean", "bounded") and result.gpu and result.unwatched:
        return Mark(kind, note="partly watched")
    leak = main_leak(result)
    if kind.key != "leak" or leak is None:
        return Mark(kind)
    weight = 1 + bisect_right(WEIGHT_STEPS, max(map(_bytes, result.leaks)))
    figure, _, note = units.amount(leak.resource, leak.quantity).partition(" of ")
    if leak.per_iteration is None:
        figure += " in all"
    if others := sum(other is not leak and not other.symptom_of for other in result.leaks):
        note = f"{note} +{others} more".strip()
    return Mark(kind, figure, note, weight)


def main_leak(result: Result) -> Leak | None:
    """The heaviest cause."""
    return max(result.leaks, key=lambda leak: (not leak.symptom_of, _bytes(leak)), default=None)


def causes(result: Result) -> list[tuple[Leak, list[Leak]]]:
    """Each cause with its symptoms. A symptom whose cause is not listed stands alone."""
    grouped: list[tuple[Leak, list[Leak]]] = [(leak, []) for leak in result.leaks if not leak.symptom_of]
    for symptom in (leak for leak in result.leaks if leak.symptom_of):
        owner = next((found for cause, found in grouped if cause.resource == symptom.symptom_of), None)
        if owner is None:
            grouped.append((symptom, []))
        else:
            owner.append(symptom)
    return grouped


def rate(leak: Leak) -> str:
    """A leak in words: "8 MiB of GPU memory per iteration"."""
    span = "over the run" if leak.per_iteration is None else "per iteration"
    return f"{units.amount(leak.resource, leak.quantity)} {span}"


def resource_name(resource: Resource) -> str:
    """A resource without an amount: "GPU memory", "file descriptors"."""
    return MEMORY.get(resource) or units.amount(resource, 0).removeprefix("0 ")


def where(result: Result) -> str:
    """The cell of a result in words, even if the case needs no axis."""
    return describe(result.cell) or "any version"


def tally(results: Iterable[Result]) -> list[tuple[Kind, int]]:
    """How many results there are of each kind that occurs, worst first."""
    counts = Counter(map(kind_of, results))
    return [(kind, counts[kind]) for kind in KINDS.values() if counts[kind]]


def _bytes(leak: Leak) -> float:
    each = 1 if leak.resource in MEMORY else _HANDLE_BYTES.get(leak.resource, _OTHER_HANDLE_BYTES)
    return leak.quantity * each
