"""Lists what a plan or this host holds, for the advisories. Nothing is downloaded or loaded."""

import glob
import os
from collections.abc import Iterator

from leakmatrix.catalogue.advisories import Held, advisories
from leakmatrix.catalogue.sources import Source
from leakmatrix.model.versions import is_floating
from leakmatrix.plan.jobs import Plan
from leakmatrix.plan.rules import with_fixed_stacks
from leakmatrix.spec.requirements import parse_requirement, sort_lines
from leakmatrix.stacks.environments import Environment
from leakmatrix.stacks.packages import package_lines

_SYSTEM_FOLDERS = ("/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/local/lib", "/usr/local/cuda*/lib64")


def held_in(plan: Plan) -> Iterator[Held]:
    """Yields the versions of every cell, whether or not a case needs them, and the pins of every job.

    A range or `latest` names no release until a run resolves it.
    """
    axes = plan.matrix.axes
    stacks = [*map(with_fixed_stacks, plan.cells), *(job.stack for job in plan.jobs if not job.skip)]
    for axis, version in dict.fromkeys(pair for stack in stacks for pair in stack.items()):
        source = axes[axis].source(version) if axis in axes else Source()
        projects = list(filter(None, map(parse_requirement, source.fill({"version": version}).pip)))
        yield from _pins([str(project) for project in projects])
        if not is_floating(version):
            yield from ((name, version) for name in (axis, *(p.name for p in projects if not p.specifier)))
    for lines in dict.fromkeys(tuple(package_lines(job, job.sources.values())) for job in plan.jobs):
        yield from _pins(sort_lines(lines).requirements)


def _pins(requirements: list[str]) -> Iterator[Held]:
    for requirement in filter(None, map(parse_requirement, requirements)):
        yield from ((requirement.name, pin.version) for pin in requirement.specifier if pin.operator == "==")


def installed(environment: Environment) -> Iterator[Held]:
    """Yields an environment's packages, and the library files of the environment and of the system."""
    yield from environment.packages.items()
    own = [str(environment.prefix / "lib"), *filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))]
    for folder in [*map(glob.escape, own), *_SYSTEM_FOLDERS]:
        for name in {advisory.file for advisory in advisories() if advisory.file}:
            yield from ((name, file.rpartition(".so.")[2]) for file in glob.glob(f"{folder}/{name}.so.*.*"))
