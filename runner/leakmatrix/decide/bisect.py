"""Finds the versions between which a case changes, in about log2(n) runs."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from leakmatrix.decide.differences import has_value
from leakmatrix.measurements.leak.compare import leak_differences
from leakmatrix.measurements.memory.compare import memory_differences
from leakmatrix.measurements.output.compare import output_differences
from leakmatrix.measurements.timing.compare import describe_change
from leakmatrix.measurements.timing.statistics import Change, compare_timings
from leakmatrix.model.backports import StrEnum
from leakmatrix.model.results import Result, outcome_of

Measure = Callable[[Sequence[str]], dict[str, Result]]
"""Measures these versions together, in one run."""


class Aspect(StrEnum):
    """The kind of change that a search looks for."""

    leak = "leak"
    rate = "rate"
    timing = "timing"
    failure = "failure"
    memory = "memory"
    output = "output"


_COMPARED = {Aspect.memory: memory_differences, Aspect.output: output_differences}
_SIDES = {
    "more memory": ("small", "large"),
    "less memory": ("large", "small"),
    "changed output": ("old", "new"),
}


@dataclass(frozen=True)
class Boundary:
    """Two versions between which the case changes."""

    last: str
    """The last version that is known to behave like the older ones."""
    first: str
    was: str
    becomes: str
    text: str
    timing: Change | None = None
    between: tuple[str, ...] = ()
    """The versions in between that gave no answer, or over which the change is spread."""


@dataclass(frozen=True)
class Search:
    aspect: Aspect
    boundaries: list[Boundary]
    compared: list[str]
    """The versions that gave an answer, oldest first."""
    unanswered: list[str]
    """The versions that were tried and gave no answer."""
    ambiguous: list[tuple[str, str]]
    """Pairs that were too noisy to call."""

    @property
    def is_settled(self) -> bool:
        return bool(self.boundaries) or (len(self.compared) > 1 and not self.ambiguous)


class Bisection:
    """Runs searches over one list of versions. The searches share their measurements."""

    def __init__(self, versions: Sequence[str], measure: Measure) -> None:
        self.versions = list(versions)
        self.runs = 0
        self.tried: dict[str, Result] = {}
        self._measure = measure

    def first_change(self, aspects: Sequence[Aspect]) -> list[Search]:
        """Searches for each aspect in turn, until one changes somewhere."""
        searches: list[Search] = []
        for aspect in aspects:
            searches.append(_Searcher(self, aspect).search())
            if searches[-1].boundaries:
                break
        return searches

    def results(self, versions: Sequence[str], *, together: bool) -> list[Result]:
        """Returns a result for each version.

        With `together` they are measured again in one run, because timings compare only within a run. A leak
        verdict holds across runs.
        """
        for batch in [versions] if together else [[v] for v in versions if v not in self.tried]:
            self.tried |= self._measure(batch)
            self.runs += 1
        return [self.tried[version] for version in versions]


class _Searcher:
    def __init__(self, bisection: Bisection, aspect: Aspect) -> None:
        self._bisection = bisection
        self._versions = bisection.versions
        self._aspect = aspect
        self._answered: set[int] = set()
        self._unanswered: set[int] = set()
        self._ambiguous: list[tuple[str, str]] = []

    def search(self) -> Search:
        boundaries = self._narrow(*ends) if (ends := self._ends()) else []
        compared, unanswered = (
            [self._versions[place] for place in sorted(places)]
            for places in (self._answered, self._unanswered - self._answered)
        )
        return Search(self._aspect, boundaries, compared, unanswered, self._ambiguous)

    def _ends(self) -> tuple[int, int, Boundary | None] | None:
        """Returns the oldest and newest versions that give an answer, and how they differ."""
        low, high = 0, len(self._versions) - 1
        while low < high:
            old, new = self._measure_at(low, high)
            if old and new:
                return low, high, self._change(low, high, old, new)
            low, high = low + (old is None), high - (new is None)
        return None

    def _narrow(self, low: int, high: int, change: Boundary | None) -> list[Boundary]:
        # Equal ends may hide a leak that came and went, so a few versions in between are measured too.
        extra_probes = 0 if change else math.ceil(math.log2(high - low + 1))
        found: dict[int, Boundary] = {}
        spans = deque([(low, high, change)])
        while spans:
            low, high, change = spans.popleft()
            if not (change or extra_probes):
                continue
            halves = self._halves(low, high)
            if any(half[2] for half in halves):
                extra_probes = 0
            elif change:
                found[low] = replace(change, between=tuple(self._versions[low + 1 : high]))
                continue
            elif halves:
                extra_probes -= 1
            spans += halves
        return [found[place] for place in sorted(found)]

    def _halves(self, low: int, high: int) -> list[tuple[int, int, Boundary | None]]:
        """Splits a span at the version nearest its middle that gives an answer."""
        inside = [place for place in range(low + 1, high) if place not in self._unanswered]
        for middle in sorted(inside, key=lambda place: abs(2 * place - low - high)):
            old, mid, new = self._measure_at(low, middle, high)
            if old and mid and new:
                return [
                    (low, middle, self._change(low, middle, old, mid)),
                    (middle, high, self._change(middle, high, mid, new)),
                ]
        return []

    def _measure_at(self, *places: int) -> list[Result | None]:
        versions = [self._versions[place] for place in places]
        results = self._bisection.results(versions, together=self._aspect is Aspect.timing)
        answers = [result if self._answers(result) else None for result in results]
        for place, answer in zip(places, answers, strict=True):
            (self._answered if answer else self._unanswered).add(place)
        return answers

    def _answers(self, result: Result) -> bool:
        if self._aspect is Aspect.failure:
            return result.is_measured
        if self._aspect is Aspect.timing:
            return result.timing is not None and result.status != "failed"
        if self._aspect is Aspect.memory:
            return has_value(result, "memory")
        if self._aspect is Aspect.output:
            return has_value(result, "output")
        return outcome_of(result) in ("pass", "leak")

    def _change(self, low: int, high: int, old: Result, new: Result) -> Boundary | None:
        last, first = self._versions[low], self._versions[high]
        if self._aspect is Aspect.timing and old.timing and new.timing:
            change = compare_timings(old.timing, new.timing)
            if change.verdict == "ambiguous":
                self._ambiguous.append((last, first))
            if not change.is_large:
                return None
            was, becomes = ("fast", "slow") if change.ratio > 1 else ("slow", "fast")
            return Boundary(
                last, first, was, becomes, describe_change(change, old.timing, new.timing), change
            )
        if self._aspect in _COMPARED:
            return self._value_change(last, first, old, new)
        texts = [found.text for found in leak_differences(old, new) if found.kind != "unchanged"]
        status = "failed" if self._aspect is Aspect.failure else "leak"
        differs = (
            bool(texts) if self._aspect is Aspect.rate else (old.status == status) != (new.status == status)
        )
        return Boundary(last, first, old.status, new.status, " and ".join(texts)) if differs else None

    def _value_change(self, last: str, first: str, old: Result, new: Result) -> Boundary | None:
        found = list(_COMPARED[self._aspect](old, new))
        if changes := [each for each in found if each.kind in _SIDES]:
            return Boundary(
                last, first, *_SIDES[changes[0].kind], " and ".join(each.text for each in changes)
            )
        if not found or any(each.kind != "unchanged" for each in found):
            self._ambiguous.append((last, first))
        return None
