"""Finds what gets worse from one version of an axis to the next, within one run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from leakmatrix.model.differences import WORSE, Difference
from leakmatrix.model.results import Measure, Regression, Result


def version_lines(
    results: Sequence[Result], axes: Mapping[str, Sequence[str]], counts: Callable[[Result], object]
) -> Iterator[tuple[str, list[int]]]:
    """Yields the indexes of each series of results that differ in one axis alone, oldest version first."""
    for axis, versions in axes.items():
        rank = {version: place for place, version in enumerate(versions)}
        lines: dict[object, list[int]] = defaultdict(list)
        for index, result in enumerate(results):
            if counts(result) and result.cell.get(axis) in rank:
                others = frozenset(item for item in result.cell.items() if item[0] != axis)
                lines[result.case, others, result.gpu or result.host].append(index)
        for line in lines.values():
            yield axis, sorted(line, key=lambda index: rank[results[index].cell[axis]])


def with_regressions(
    results: Sequence[Result],
    axes: Mapping[str, Sequence[str]],
    measure: Measure,
    compare: Callable[[Result, Result], Iterable[Difference]],
) -> list[Result]:
    """Returns the results, each with what `compare` finds worse in it than in the version before."""
    found: dict[int, list[Regression]] = defaultdict(list)
    for axis, line in version_lines(results, axes, lambda result: getattr(result, measure)):
        for before, after in pairwise(line):
            found[after] += [
                Regression(measure=measure, axis=axis, than=results[before].cell[axis], text=difference.text)
                for difference in compare(results[before], results[after])
                if difference.kind in WORSE
            ]
    marked = []
    for index, result in enumerate(results):
        regressions = [each for each in result.regressions if each.measure != measure] + found[index]
        is_same = regressions == result.regressions
        marked.append(result if is_same else result.model_copy(update={"regressions": regressions}))
    return marked
