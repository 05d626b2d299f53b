"""Gathers a run's findings into cards: one for each finding, however many cells share it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from leakmatrix.decide import origin
from leakmatrix.decide.combinations import VersionOrder, still_worse
from leakmatrix.decide.differences import has_value, version_findings
from leakmatrix.decide.findings import blame_results
from leakmatrix.decide.known import ceiling_advice, excess
from leakmatrix.decide.phrases import listing
from leakmatrix.measurements.leak.compare import causes, would_see
from leakmatrix.model import units
from leakmatrix.model.rates import rate, rate_value
from leakmatrix.model.results import Leak, Measure, Result, Run
from leakmatrix.render import charts
from leakmatrix.render.marks import KINDS, Kind
from leakmatrix.render.matrix import Entry, Matrix

_KIND_OF: dict[Measure, str] = {"output": "output", "memory": "memory", "timing": "slower"}
_SAME_RATE = 1.25
"""Rates of one leak that lie further apart than this are given as "up to"."""


@dataclass(frozen=True)
class Card:
    kind: Kind
    title: str
    """The rate, or what else is wrong."""
    example: Entry
    entries: list[Entry]
    condition: str
    """The versions that have it, as a phrase such as "with cudnn >= 9.14"."""
    nearest: Entry | None
    """The nearest result that does not have it."""
    facts: origin.Facts = field(default_factory=list)
    chart: charts.Chart | None = None
    note: str = ""
    beside: str = ""
    """What else leaks with it, such as the memory that a handle costs."""

    @property
    def is_known(self) -> bool:
        return all(entry.result.known is not None for entry in self.entries)


def cards(run: Run, matrix: Matrix) -> list[Card]:
    """Returns the cards, gravest first, and those that `known` covers last."""
    inherited: dict[Measure, set[int]] = defaultdict(set)
    for measure, result in still_worse(run):
        inherited[measure].add(id(result))
    found = []
    for case in matrix.cases.values():
        entries = list(case.entries.values())
        if any(entry.result.is_finding for entry in entries):
            maker = _CardMaker(run, matrix, entries)
            found += [*maker.leaks(), *maker.failures(), *maker.regressions(inherited)]
    order = list(KINDS.values())
    return sorted(found, key=lambda card: (card.is_known, order.index(card.kind)))


def _identity(leak: Leak) -> object:
    """Offsets and a library's version differ from cell to cell, though the leak is the same."""
    if leak.object or leak.holder:
        return leak.object, leak.holder, leak.pool
    site = re.sub(r"\+0x\w+|(?<=\.so)[.\d]*|\.cpython-[\w-]+| > .*", "", leak.site or "")
    return leak.resource, leak.pool, leak.source_line or leak.python_line or site


class _CardMaker:
    """Makes the cards of one case."""

    def __init__(self, run: Run, matrix: Matrix, entries: Sequence[Entry]) -> None:
        self._run, self._matrix, self._entries = run, matrix, entries
        self._order = VersionOrder(run.axes)

    def _place(
        self, bad: Sequence[Entry], good: Sequence[Entry]
    ) -> tuple[Entry, list[Entry], str, Entry | None]:
        """Returns the newest example, all that have the finding, their condition and the nearest without."""
        example = max(bad, key=lambda entry: (entry.result.known is None, self._order.of(entry.result.cell)))
        condition = blame_results([e.result for e in bad], [e.result for e in good], self._run).condition

        def distance(entry: Entry) -> tuple[object, ...]:
            cost = self._order.move_cost(example.result.cell, entry.result.cell)
            return entry.result.gpu != example.result.gpu, cost[1], cost

        return example, list(bad), condition, min(good, key=distance, default=None)

    def leaks(self) -> Iterator[Card]:
        groups: dict[object, dict[int, Entry]] = defaultdict(dict)
        for entry in self._entries:
            if entry.result.status == "leak":
                for key in list(map(_identity, causes(entry.result))) or [None]:
                    groups[key][entry.number] = entry
        for key, bad in groups.items():
            yield self._leak(key, bad)

    def _leak(self, key: object, bad: dict[int, Entry]) -> Card:
        every = [leak for entry in bad.values() for leak in causes(entry.result) if _identity(leak) == key]
        resources = {leak.resource for leak in every}
        # Another leak of the same resource may be this one under another name.
        others = [e for e in self._entries if resources.isdisjoint(leak.resource for leak in e.result.leaks)]
        good = [
            e
            for e in others
            if e.number not in bad
            and has_value(e.result, "leak")
            and all(would_see(e.result, k) for k in every[:1])
        ]
        place = self._place(list(bad.values()), good)
        result = place[0].result
        own = [leak for leak in causes(result) if _identity(leak) == key]
        if not own:
            return Card(KINDS["leak"], result.reason, *place)
        leak, control = own[0], self._matrix.control_of(place[0])
        alike = [each for each in every if each.resource == leak.resource]
        largest = max(alike, key=rate_value)
        is_even = rate_value(largest) <= _SAME_RATE * min(map(rate_value, alike))
        costs = [each for each in result.leaks if each.symptom_of == leak.resource] + own[1:]
        facts = [*origin.main_facts(leak), *origin.internal_facts(leak)[:1]]
        beside = listing([units.amount(each.resource, rate_value(each)) for each in costs])
        drawn = charts.growth_charts(
            result.model_copy(update={"leaks": [leak]}), control.result if control else None
        )
        beyond = excess(result, self._run)
        note = f"It {beyond}." if beyond else ceiling_advice([e.result for e in bad.values()], self._run)
        title = rate(leak) if is_even else f"up to {rate(largest)}"
        return Card(KINDS["leak"], title, *place, facts, next(iter(drawn), None), note, beside)

    def failures(self) -> Iterator[Card]:
        if bad := [entry for entry in self._entries if entry.result.status == "failed"]:
            good = [e for e in self._entries if e.result.is_measured and e.result.status != "failed"]
            place = self._place(bad, good)
            yield Card(KINDS["failed"], place[0].result.reason, *place)

    def regressions(self, inherited: dict[Measure, set[int]]) -> Iterator[Card]:
        """A later version that keeps a regression has it too, though only the first is marked."""
        for measure, kind in _KIND_OF.items():
            marked = [entry for entry in self._entries if _texts(entry.result, measure)]
            if not marked:
                continue
            having = inherited[measure] | {id(entry.result) for entry in marked}
            bad = [entry for entry in self._entries if id(entry.result) in having]
            good = [e for e in self._entries if id(e.result) not in having and has_value(e.result, measure)]
            _, entries, condition, _ = self._place(bad, good)
            example, _, _, nearest = self._place(marked, good)
            title = f"It {_texts(example.result, measure)[0]}."
            yield Card(KINDS[kind], title, example, entries, condition, nearest)


def _texts(result: Result, measure: Measure) -> list[str]:
    return [difference.text for key, difference in version_findings(result) if key[0] == measure]
