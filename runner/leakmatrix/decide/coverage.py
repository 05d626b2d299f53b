"""Works out what a comparison checked and what it did not, so that it claims no more than it knows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from leakmatrix.decide.differences import Row, has_run, has_value
from leakmatrix.decide.phrases import count, listing, noun_of
from leakmatrix.model.results import Measure

_MAX_CASES_NAMED = 2
"""The cases of a measurement are named inside a list, so more than this many are only counted."""


@dataclass(frozen=True)
class Coverage:
    cases: list[str]
    checked: dict[Measure, list[str]]
    """For each measurement, the cases in which it gave an answer in every cell that was compared."""
    not_checked: dict[Measure, list[str]]
    not_asked: list[str]
    """The cases that could be checked further, because their `measure` leaves something out."""

    @property
    def remedy(self) -> str:
        if not self.not_asked:
            return ""
        names = ", ".join(get_args(Measure))
        return (
            f"To check the rest, give {listing(self.not_asked)} `measure: [{names}]` in the matrix file, "
            "and run it again."
        )

    def describe(self, part: dict[Measure, list[str]], last: str = "and") -> str:
        """Lists measurements, each with its cases unless it has them all: "leaks and timing (decode)"."""

        def scope(cases: list[str]) -> str:
            if len(cases) == len(self.cases):
                return ""
            if len(cases) > _MAX_CASES_NAMED:
                return f" ({len(cases):,} of {count(len(self.cases), 'case')})"
            return f" ({', '.join(cases)})"

        return listing([noun_of(name) + scope(cases) for name, cases in part.items()], last, len(part))


def coverage(rows: Sequence[Row]) -> Coverage:
    names = get_args(Measure)
    pairs: dict[tuple[int, int, str], list[Row]] = defaultdict(list)
    for row in rows:
        pairs[id(row.before), id(row.after), row.case].append(row)
    cases = list(dict.fromkeys(row.case for row in rows))
    gaps = {(name, pair[0].case) for pair in pairs.values() for name in names if not _is_checked(pair, name)}
    checked, not_checked = (
        {name: found for name in names if (found := [c for c in cases if ((name, c) in gaps) == is_gap])}
        for is_gap in (False, True)
    )
    not_asked = dict.fromkeys(
        row.case
        for row in rows
        for result in (row.before, row.after)
        if result and has_run(result) and not set(names) <= set(result.measured)
    )
    return Coverage(cases, checked, not_checked, list(not_asked))


def _is_checked(pair: list[Row], name: Measure) -> bool:
    """`pair` has the rows of two results."""
    kinds = {row.difference.kind for row in pair if row.difference.measure == name}
    before, after = pair[0].before, pair[0].after
    if name == "leak" and before and after and before.status == "failed":
        return has_value(after, name)  # A leak verdict needs no other to compare with.
    return bool(kinds) and kinds.isdisjoint(("unmeasured", "ambiguous"))
