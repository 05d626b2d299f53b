"""Chooses what a bisection searches: one case and the versions of one axis, with the other axes fixed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from leakmatrix.catalogue.components import catalogue
from leakmatrix.decide.combinations import VersionOrder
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
class SearchSpace:
    matrix: Matrix
    case: Case
    axis: str
    versions: list[str]
    """The versions to search, oldest first."""
    held: dict[str, str]
    """The version at which each other axis is fixed."""
    impossible: list[str]
    """The versions that cannot be combined with `held`."""

    def only(self, versions: Sequence[str]) -> dict[str, list[str]]:
        return {axis: [version] for axis, version in self.held.items()} | {self.axis: list(versions)}

    def measuring(self, measure: Measure) -> "SearchSpace":
        """Returns a copy in which the case takes only this measurement."""
        case = replace(self.case, settings=self.case.settings.model_copy(update={"measure": [measure]}))
        cases = [case if other is self.case else other for other in self.matrix.cases]
        return replace(self, case=case, matrix=replace(self.matrix, cases=cases))


def choose_search_space(
    matrix: Matrix, axis_name: str, cases: Sequence[str], only: Selector, published: str | None
) -> SearchSpace:
    """Fixes the other axes at the newest versions that go with the most versions of this one."""
    axis = find_name(axis_name, matrix.axes)
    if not axis:
        raise UsageError(f"{matrix.file} has no axis {axis_name!r}", did_you_mean(axis_name, matrix.axes))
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
    spaces: dict[tuple[tuple[str, str], ...], set[str]] = defaultdict(set)
    for cell in plan.cells:
        spaces[tuple((name, cell[name]) for name in others)].add(cell[axis])
    ranks = VersionOrder(plan.axes)
    held = max(spaces, key=lambda key: (len(spaces[key]), ranks.of(dict(key))), default=())
    versions = [version for version in plan.axes[axis] if version in spaces[held]]
    if len(versions) < 2:
        raise UsageError(
            f"bisect needs two versions of {axis} that can run with the other axes equal",
            "List more in the matrix file, widen --only, or give --published a range.",
        )
    wanted = {cell[axis] for cell in (*plan.cells, *(cell for cell, _ in plan.left_out))} - spaces[held]
    return SearchSpace(matrix, case, axis, versions, dict(held), [v for v in plan.axes[axis] if v in wanted])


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
    """Spells the release 1.0 as 1.0.0 if there is also a 1.0.1, because in a matrix 1.0 means the newest
    1.0.*.
    """

    def spelled(version: str) -> str:
        return spelled(f"{version}.0") if any(r.startswith(f"{version}.") for r in releases) else version

    return [spelled(version) for version in releases]
