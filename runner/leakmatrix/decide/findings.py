"""Writes one statement for each case that leaks, fails, or gets worse from one version to the next."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from leakmatrix.decide.blame import Blame, blame
from leakmatrix.decide.differences import REGRESSIONS
from leakmatrix.decide.known import ceiling_advice, excess
from leakmatrix.decide.leak_sentences import explanation, how_much, worst_leak
from leakmatrix.decide.phrases import Statement, listing, sentence, state, where
from leakmatrix.measurements.leak.compare import would_see
from leakmatrix.measurements.timing.compare import describe_slowdown
from leakmatrix.model.results import Result, Run, outcome_of
from leakmatrix.model.versions import Cell

_GPU = "GPU"


@dataclass(frozen=True)
class Finding:
    brief: str
    """A clause for a headline: "decode leaks with mylib 1.0"."""
    whole: str
    """The same clause with all that is wrong with the case."""
    statement: Statement
    known: bool
    """Whether `known` covers all of it."""


def by_case(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        groups[result.case].append(result)
    return dict(groups)


def findings(run: Run) -> list[Finding]:
    """Returns a finding for each such case. Those that `known` does not cover come first."""
    groups = by_case(run.results)
    controls = {case.name: case.control for case in run.cases}
    found = []
    for case, results in groups.items():
        if bad := [result for result in results if result.is_finding]:
            control = groups.get(controls.get(case) or "", [])
            parts = [*_leaks(results, control, run), *_failures(results, run)]
            parts += [*_regressions(results), *_slowdowns(results)]
            text = " ".join(f"{'It also' if n else case} {full}" for n, (_, full) in enumerate(parts))
            known = [result.known for result in bad if result.known is not None]
            if known:
                share = "" if len(known) == len(bad) else f" in {len(known)} of these {len(bad)} cells"
                reasons = "; ".join(dict.fromkeys(filter(None, known)))
                text += " " + sentence(f"Known{share}: {reasons}" if reasons else f"Known{share}")
            beyond = next((phrase for result in reversed(bad) if (phrase := excess(result, run))), "")
            text = " ".join(filter(None, [text, ceiling_advice(bad, run), beyond and f"It {beyond}."]))
            found.append(
                Finding(
                    f"{case} {parts[0][0]}",
                    f"{case} {listing([brief for brief, _ in parts], limit=len(parts))}",
                    state(text, bad),
                    len(known) == len(bad),
                )
            )
    return sorted(found, key=lambda finding: finding.known)


def _leaks(results: list[Result], control: list[Result], run: Run) -> Iterator[tuple[str, str]]:
    bad = [result for result in results if result.status == "leak"]
    if not bad:
        return
    good = [result for result in results if outcome_of(result) == "pass"]
    worst, leak = worst_leak(bad)
    good = [result for result in good if not leak or would_see(result, leak)]
    why = blame_results(bad, good, run)
    brief = f"leaks {why.condition}".rstrip()
    sentences = [sentence(f"{brief}: {how_much(bad, leak)}" if leak else brief)]
    if leak:
        sentences += explanation(worst, leak, passes_elsewhere=bool(good))
    yield brief, " ".join(filter(None, [*sentences, why.alternative, _control_sentence(bad, control)]))


def _failures(results: list[Result], run: Run) -> Iterator[tuple[str, str]]:
    if bad := [result for result in results if result.status == "failed"]:
        why = blame_results(bad, [r for r in results if r.is_measured and r.status != "failed"], run)
        brief = f"fails {why.condition}".rstrip()
        yield brief, f"{brief}: {sentence(bad[-1].reason)} {why.alternative}".rstrip()


def _slowdowns(results: list[Result]) -> Iterator[tuple[str, str]]:
    slow = [(result, result.timing.slower) for result in results if result.timing and result.timing.slower]
    if slow:
        steps = dict.fromkeys(f"from {s.axis} {s.than} to {result.cell.get(s.axis)}" for result, s in slow)
        result, worst = max(slow, key=lambda entry: entry[1].ratio)
        brief = f"slows down {listing(list(steps))}"
        place = f" at worst,{where([result])}" if len(slow) > 1 else ""
        yield brief, f"{brief}: a step {describe_slowdown(worst, place)}."


def _regressions(results: list[Result]) -> Iterator[tuple[str, str]]:
    """Yields one part for each measurement, gravest first, with the newest cell's figures as the example."""
    for measure, (_, phrase) in REGRESSIONS.items():
        if found := [(r, each) for r in results for each in r.regressions if each.measure == measure]:
            steps = dict.fromkeys(
                f"from {each.axis} {each.than} to {r.cell.get(each.axis)}" for r, each in found
            )
            brief = f"{phrase} {listing(list(steps))}"
            example = found[-1][0]
            texts = [each.text for r, each in found if r is example and each.axis == found[-1][1].axis]
            place = where([example]) if any(r is not example for r, _ in found) else ""
            yield brief, sentence(f"{brief}:{place} it {' and '.join(texts)}")


def blame_results(bad: Sequence[Result], good: Sequence[Result], run: Run) -> Blame:
    several = len({result.gpu for result in (*bad, *good)}) > 1

    def place(result: Result) -> Cell:
        return {**result.cell, _GPU: result.gpu or "none"} if several else result.cell

    return blame([*map(place, bad)], [*map(place, good)], run.axes, () if several else run.cells)


def _control_sentence(bad: list[Result], control: list[Result]) -> str:
    shapes = {tuple(result.cell) for result in control}
    wanted = {
        (r.gpu, *((axis, r.cell.get(axis)) for axis in shape if axis in r.cell))
        for r in bad
        for shape in shapes
    }
    shared = bad[0].cell.keys()
    outcomes = {
        outcome_of(r) for r in control if (r.gpu, *(i for i in r.cell.items() if i[0] in shared)) in wanted
    }
    if "leak" in outcomes:
        return f"Its control, {control[0].case}, leaks too, so look at what the two share."
    if outcomes == {"pass"}:
        return f"Its control, {control[0].case}, passes."
    return f"Its control, {control[0].case}, did not pass in all of these cells." if control else ""
