"""A job is one case in one distinct combination of the axes that it needs."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from leakmatrix.catalogue.sources import Source
from leakmatrix.model.errors import UsageError
from leakmatrix.model.suggestions import did_you_mean
from leakmatrix.model.versions import Cell, Selector, select
from leakmatrix.plan.cells import MAX_CELLS, all_versions, cross
from leakmatrix.plan.companions import companions, with_companions
from leakmatrix.plan.rules import conflict, with_fixed_stacks
from leakmatrix.spec.axes import find_name
from leakmatrix.spec.base import BaseSection
from leakmatrix.spec.matrix import Case, Matrix, part_of_suite

_MAX_ID_PREFIX = 80  # An id is used in file names, which may have 255 bytes.


@dataclass(frozen=True)
class JobDefaults:
    """The settings that every job of a matrix shares."""

    base: BaseSection | None
    packages: Sequence[str]
    overrule: Sequence[str]
    memory: int | None
    axes: Sequence[str]


@dataclass(frozen=True)
class Job:
    """A job holds all that a host needs to run it."""

    case: Case
    cell: dict[str, str]
    stack: dict[str, str]
    """The cell, and the components that it depends on."""
    sources: dict[str, Source]
    defaults: JobDefaults
    skip: str | None = None

    def id(self, gpu_model: str | None) -> str:
        key = json.dumps([self.case.name, sorted(self.cell.items()), gpu_model])
        words = re.sub(r"[^A-Za-z0-9_.]+", "-", "-".join([self.case.name, *self.cell.values()]))
        return (
            f"{words[:_MAX_ID_PREFIX].strip('-.') or 'case'}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        )


@dataclass(frozen=True)
class Plan:
    matrix: Matrix
    axes: dict[str, list[str]]
    cases: list[Case]
    cells: list[Cell]
    left_out: list[tuple[Cell, str]]
    jobs: list[Job]


def make_plan(matrix: Matrix, cases: Sequence[str] = (), only: Selector | None = None) -> Plan:
    """Lists cells and jobs. It does not query the host or the network."""
    wanted, excluded = cross(matrix, only or {})
    judged = [(cell, conflict(cell, matrix.overrule)) for cell in wanted]
    chosen = _chosen_cases(matrix, cases)
    defaults = JobDefaults(matrix.base, matrix.packages, matrix.overrule, matrix.memory, tuple(matrix.axes))
    axes = all_versions(matrix)
    stacks: dict[str, list[tuple[dict[str, str], dict[str, str]]]] = {}
    jobs: list[Job] = []
    for case in chosen:
        if (key := repr((case.needs, case.settings.when))) not in stacks:
            allowed = {axis: set(select(axes[axis], when)) for axis, when in case.settings.when.items()}
            cells = [cell for cell in wanted if all(cell[axis] in allowed[axis] for axis in allowed)]
            stacks[key] = _distinct_stacks(matrix, case.needs, cells)
        if len(jobs) + len(stacks[key]) > MAX_CELLS:
            raise UsageError(
                f"{matrix.file} makes more than the limit of {MAX_CELLS:,} jobs",
                "Give cases `needs`, or split the matrix into several files.",
            )
        jobs += [_job(matrix, case, cell, stack, defaults) for cell, stack in stacks[key]]
    left_out = [(cell, "Listed under exclude.") for cell in excluded]
    left_out += [(cell, reason) for cell, reason in judged if reason]
    return Plan(matrix, axes, chosen, [cell for cell, reason in judged if not reason], left_out, jobs)


def _chosen_cases(matrix: Matrix, words: Sequence[str]) -> list[Case]:
    names = [case.name for case in matrix.cases]
    words = [words] if isinstance(words, str) else words
    words = [
        w for text in words for w in ([text] if find_name(text, names) or "[" in text else text.split(","))
    ]
    tests = {word: part_of_suite(word, matrix.cases) for word in words if not find_name(word, names)}
    for word, part in tests.items():
        if not part:
            raise UsageError(f"{matrix.file} has no case {word!r}", did_you_mean(word, names))
    chosen = {find_name(word, names) for word in words}
    return [case for case in matrix.cases if not words or case.name in chosen] + [
        *filter(None, tests.values())
    ]


def _distinct_stacks(
    matrix: Matrix, needs: tuple[str, ...], cells: list[Cell]
) -> list[tuple[dict[str, str], dict[str, str]]]:
    groups: dict[tuple[str, ...], list[Cell]] = {}
    for cell in cells:
        groups.setdefault(tuple(cell[axis] for axis in needs), []).append(cell)
    projections = [(dict(zip(needs, key, strict=True)), group) for key, group in groups.items()]
    return [(cell, with_companions(matrix, cell, group)) for cell, group in projections]


def _job(
    matrix: Matrix, case: Case, cell: dict[str, str], stack: dict[str, str], defaults: JobDefaults
) -> Job:
    skip = conflict(stack, matrix.overrule)
    fixed = {axis: version for axis, version in with_fixed_stacks(stack).items() if axis not in stack}
    if fixed:
        wanted = [axis for axis in fixed if case.components is None or axis in case.components]
        wanted += [name for axis in wanted for name in companions(axis, fixed[axis])]
        stack = stack | {axis: version for axis, version in fixed.items() if axis in wanted}
    sources = {a: matrix.axes[a].source(v) if a in matrix.axes else Source() for a, v in stack.items()}
    return Job(case, cell, stack, sources, defaults, skip)
