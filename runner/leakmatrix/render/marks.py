"""Decides how a result is written in one square of the matrix, which is the same in every report."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from leakmatrix.model import units
from leakmatrix.model.rates import OVER_THE_RUN, PER_ITERATION, PER_SECOND, rate_parts, rate_value
from leakmatrix.model.resources import MEMORY, Resource
from leakmatrix.model.results import Leak, Result
from leakmatrix.model.versions import describe


@dataclass(frozen=True)
class Kind:
    """What a square shows: a status, or an outcome of the other measurements that a status hides."""

    key: str
    symbol: str
    word: str
    meaning: str


KINDS = {
    kind.key: kind
    for kind in (
        Kind("leak", "▲", "leak", "keeps growing"),
        Kind("failed", "✕", "failed", "crashed, hung or logged errors"),
        Kind("output", "≠", "output differs", "from that of the version before"),
        Kind("memory", "■", "more memory", "than the version before"),
        Kind("slower", "◆", "slower", "than the version before"),
        Kind("error", "!", "error", "could not be measured"),
        Kind("inconclusive", "?", "inconclusive", "too few or too noisy samples"),
        Kind("skipped", "○", "skipped", "cannot apply here"),
        Kind("timed", "◷", "timed only", "not checked for leaks"),
        Kind("measured", "◇", "measured", "but not checked for leaks"),
        Kind("bounded", "≈", "bounded", "grew, then stopped"),
        Kind("clean", "✓", "clean", "nothing grows"),
    )
}
"""The kinds by key, worst first."""

WEIGHT_STEPS = (2**10, 2**15, 2**20)
"""A leak is drawn one step heavier at each of these rates in bytes.

The steps are a factor of 32 apart, which spreads leaks from a small struct to a whole frame over four
weights.
"""

# A handle has no size. It ranks by roughly what it holds on to, until a symptom gives the real cost.
_HANDLE_BYTES = {"context": 2**29, "stream": 2**19, "thread": 2**19, "graph": 2**16}
_OTHER_HANDLE_BYTES = 2**10

_PERIOD_SUFFIXES = {PER_ITERATION: "", PER_SECOND: "/s", OVER_THE_RUN: " in all"}


@dataclass(frozen=True)
class Mark:
    """A result in a few characters."""

    kind: Kind
    figure: str = ""
    """The amount: "8 MiB", "1 stream", "1.4x"."""
    note: str = ""
    """The resource, or a reservation: "GPU memory", "partly watched"."""
    weight: int = 0
    """The size of a leak from 1 to 4, or 0 for any other result."""


def finding_kinds(result: Result) -> list[Kind]:
    """Returns each kind of finding that a result has, worst first."""
    if not result.is_finding:
        return []
    keys: set[str] = {result.status} if result.status in ("leak", "failed") else set()
    keys |= {"slower" if each.measure == "timing" else each.measure for each in result.regressions}
    if result.timing and result.timing.slower:
        keys.add("slower")
    return [kind for key, kind in KINDS.items() if key in keys]


def kind_of(result: Result) -> Kind:
    if kinds := finding_kinds(result):
        return kinds[0]
    if result.status == "clean" and "leak" not in result.measured:
        return KINDS["timed" if set(result.measured) <= {"timing"} else "measured"]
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
    value, period = rate_parts(leak)
    figure, _, note = units.amount(leak.resource, value).partition(" of ")
    figure += _PERIOD_SUFFIXES[period]
    if others := sum(other is not leak and not other.symptom_of for other in result.leaks):
        note = f"{note} +{others} more".strip()
    return Mark(kind, figure, note, weight)


def main_leak(result: Result) -> Leak | None:
    """Returns the heaviest cause."""
    return max(result.leaks, key=lambda leak: (not leak.symptom_of, _bytes(leak)), default=None)


def main_peak(result: Result) -> int:
    """Returns the peak of GPU memory, or else that of resident memory."""
    return (result.memory and (result.memory.peak_device or result.memory.peak_resident)) or 0


def causes(result: Result) -> list[tuple[Leak, list[Leak]]]:
    """Returns each cause with its symptoms. A symptom whose cause is not listed stands alone."""
    grouped: list[tuple[Leak, list[Leak]]] = [(leak, []) for leak in result.leaks if not leak.symptom_of]
    for symptom in (leak for leak in result.leaks if leak.symptom_of):
        candidates = [group for group in grouped if group[0].resource == symptom.symptom_of]
        if candidates:
            _, symptoms = max(candidates, key=lambda group: _likeness(group[0], symptom))
            symptoms.append(symptom)
        else:
            grouped.append((symptom, []))
    return grouped


def rates_note(results: Iterable[Result]) -> str:
    """Returns the period of the figures in the squares: "per iteration", with any exception."""
    timed = any(rate_parts(leak)[1] == PER_SECOND for result in results for leak in result.leaks)
    return f"{PER_ITERATION}, or {PER_SECOND} where marked /s" if timed else PER_ITERATION


def resource_name(resource: Resource) -> str:
    """Returns a resource's name without an amount: "GPU memory", "file descriptors"."""
    return MEMORY.get(resource) or units.amount(resource, 0).removeprefix("0 ")


def where(result: Result) -> str:
    """Returns the cell of a result in words, even if the case needs no axis."""
    return describe(result.cell) or "any version"


def tally(results: Iterable[Result]) -> list[tuple[Kind, int]]:
    """Counts the results of each kind that occurs, worst first."""
    counts = Counter(map(kind_of, results))
    return [(kind, counts[kind]) for kind in KINDS.values() if counts[kind]]


def _likeness(cause: Leak, symptom: Leak) -> int:
    """Counts what a symptom shares with a cause, to choose among causes of the same resource."""
    fields = ("object", "holder", "pool", "python_line", "source_line")
    return sum(bool(value := getattr(symptom, name)) and value == getattr(cause, name) for name in fields)


def _bytes(leak: Leak) -> float:
    each = 1 if leak.resource in MEMORY else _HANDLE_BYTES.get(leak.resource, _OTHER_HANDLE_BYTES)
    return rate_value(leak) * each
