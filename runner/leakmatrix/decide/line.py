"""The line through a matrix that a bisection walks: one case, one axis, and all else held still."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from leakmatrix.catalogue.components import catalogue
from leakmatrix.decide.standings import Ranks
from leakmatrix.model.errors import UsageError
from leakmatrix.model.results import Measure
from leakmatrix.model.suggestions import did_you_mean
from leakmatrix.model.versions import Selector, clauses, matches
from leakmatrix.plan.jobs import make_plan
from leakmatrix.spec.axes import find_name
from leakmatrix.spec.matrix import Case, Matrix
from leakmatrix.stacks.releases import published_releases

ALL = "all"


@dataclass(frozen=True)
class Line:
    matrix: Matrix
    case: Case
    axis: str
    versions: list[str]
    """Oldest first."""
    held: dict[str, str]
    impossible: list[str]
    """The versions that cannot be combined with `held`."""

    def only(self, versions: Sequence[str]) -> dict[str, list[str]]:
        return {axis: [version] for axis, version in self.held.items()} | {self.axis: list(versions)}

    def measuring(self, measure: Measure) -> "Line":
        """The same line, with the case measuring this alone."""
        case = replace(self.case, settings=self.case.settings.model_copy(update={"measure": [measure]}))
        cases = [case if other is self.case else other for other in self.matrix.cases]
        return replace(self, case=case, matrix=replace(self.matrix, cases=cases))


def choose_line(
    matrix: Matrix, word: str, cases: Sequence[str], only: Selector, published: str | None
) -> Line:
    """Holds the other axes at the newest versions that go with the most versions of this one."""
    axis = find_name(word, matrix.axes)
    if not axis:
        raise UsageError(f"{matrix.file} has no axis {word!r}", did_you_mean(word, matrix.axes))
    if published is not None:
        matrix = matrix.with_versions(axis, _published(matrix, axis, published))
    plan = make_plan(matrix, cases, only)
    if len(plan.cases) != 1:
        raise UsageError(
            "bisect follows one case", f"Give --case one of {', '.join(c.name for c in plan.cases)}."
        )
    (case,) = plan.cases
    if axis not in case.needs:
        raise UsageError(f"{case.name} does not need {axis}", "Add the axis to the case's `needs`.")
    used = {name for job in plan.jobs for name in job.stack}
    others = [name for name in matrix.axes if name in used and name != axis]
    lines: dict[tuple[tuple[str, str], ...], set[str]] = defaultdict(set)
    for cell in plan.cells:
        lines[tuple((name, cell[name]) for name in others)].add(cell[axis])
    ranks = Ranks(plan.axes)
    held = max(lines, key=lambda key: (len(lines[key]), ranks.of(dict(key))), default=())
    versions = [version for version in plan.axes[axis] if version in lines[held]]
    if len(versions) < 2:
        raise UsageError(
            f"bisect needs two versions of {axis} that can run with the other axes equal",
            "List more in the matrix file, widen --only, or give --published a range.",
        )
    wanted = {cell[axis] for cell in (*plan.cells, *(cell for cell, _ in plan.left_out))} - lines[held]
    return Line(matrix, case, axis, versions, dict(held), [v for v in plan.axes[axis] if v in wanted])


def _published(matrix: Matrix, axis: str, condition: str) -> list[str]:
    if condition != ALL and not clauses(condition):
        raise UsageError(f"{condition!r} is not a range", f'Write it like ">=0.3,<1", or {ALL}.')
    source = matrix.axes[axis].shared
    if source.pip:
        releases = _exact(published_releases(Requirement(source.pip[0]).name, source.index))
    elif axis in catalogue() and not source.origins:
        releases = catalogue()[axis].releases
    else:
        raise UsageError(f"{axis} is neither a pip project nor built in", "Leave out --published.")
    if chosen := [version for version in releases if condition == ALL or matches(version, condition)]:
        return chosen
    raise UsageError(
        f"No release of {axis} is {condition}", f"They run from {releases[0]} to {releases[-1]}."
    )


def _exact(releases: list[str]) -> list[str]:
    """In a matrix 1.0 means the newest 1.0.*, so beside a 1.0.1 the release 1.0 is spelled 1.0.0."""

    def spelled(version: str) -> str:
        return spelled(f"{version}.0") if any(r.startswith(f"{version}.") for r in releases) else version

    return [spelled(version) for version in releases]
