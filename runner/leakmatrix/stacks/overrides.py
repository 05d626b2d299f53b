"""Finds the user's pins that an axis overrides, without using the network."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.backports import tomllib
from leakmatrix.model.errors import NotApplicableError
from leakmatrix.model.redact import without_credentials
from leakmatrix.model.versions import numbers
from leakmatrix.plan.jobs import Job
from leakmatrix.spec.requirements import Project, parse_requirement, sort_lines
from leakmatrix.stacks.packages import package_lines
from leakmatrix.stacks.recipes import component_sources
from leakmatrix.stacks.target import host_arch

_TOOLKIT = (
    "nvidia-(cuda-[a-z-]+?|cublas|cufft|cufile|curand|cusolver|cusparse|npp|nvjitlink|nvjpeg|nvtx|nvvm)"
)
"""The projects that CUDA's meta-package pins. Its own list cannot be read without a download."""
_FIRST_WITHOUT_SUFFIX = 13  # The wheels of earlier toolkits end in -cu11 or -cu12.


def overridden_pins(jobs: Sequence[Job]) -> dict[str, str]:
    """Returns each such pin with the axis that wins over it."""
    found: dict[str, str] = {}
    distinct = {(job.case.name, axis, version): job for job in jobs for axis, version in job.stack.items()}
    for job in distinct.values():
        wanted = sort_lines(package_lines(job, job.sources.values()))
        declared = (text for project in wanted.projects for text in _declared(project))
        texts = [*wanted.requirements, *wanted.constraints, *declared]
        requirements = filter(None, map(parse_requirement, texts))
        if pins := [each for each in requirements if each.specifier or each.url]:
            with suppress(NotApplicableError):
                for pattern, axis in _projects_of_axes(job):
                    found |= {
                        without_credentials(str(p)): axis for p in pins if re.fullmatch(pattern, p.name)
                    }
    return found


def _declared(project: Project) -> list[str]:
    """Returns the dependencies that pyproject.toml lists. Any others are known only after a build."""
    with suppress(OSError, ValueError):  # The build reports a file that cannot be read.
        table = tomllib.loads((project.path / "pyproject.toml").read_text()).get("project", {})
        extras = table.get("optional-dependencies", {})
        return [
            *table.get("dependencies", []),
            *(text for name in project.extras for text in extras.get(name, [])),
        ]
    return []


def _projects_of_axes(job: Job) -> Iterator[tuple[str, str]]:
    """Yields patterns of project names, each with the axis that decides their version."""
    for each in component_sources(job, job.stack, host_arch()):
        component = catalogue().get(each.axis)
        for requirement in filter(None, map(parse_requirement, each.source.pip)):
            yield re.escape(requirement.name), each.axis
            if component and component.pins and requirement.name == component.project:
                major = numbers(component.stand_in(each.version))[0]
                yield _TOOLKIT + (f"-cu{major}" if major < _FIRST_WITHOUT_SUFFIX else ""), each.axis
