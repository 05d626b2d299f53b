"""Turns a job's pip packages into folders. An axis's version wins over what any package requires."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import Distribution
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import Requirement

from leakmatrix.catalogue.sources import Source
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.plan.jobs import Job
from leakmatrix.spec.requirements import Wanted, parse_requirement
from leakmatrix.stacks.environments import Environment
from leakmatrix.stacks.projects import project_wheel
from leakmatrix.stacks.sources.api import Folder
from leakmatrix.stacks.target import Target
from leakmatrix.stacks.wheels import Wheel, Wheelhouse


@dataclass(frozen=True)
class AxisPins:
    """What the axes of a job ask of pip."""

    requirements: Sequence[str]
    overrides: Mapping[str, str]
    """The requirement that wins, by project."""
    axes: Mapping[str, str]
    """The axis that each of those projects belongs to."""


def package_lines(job: Job, sources: Iterable[Source]) -> list[str]:
    own = (line for source in sources for line in source.packages)
    return [*job.defaults.packages, *job.case.settings.packages, *own]


def package_folders(
    wanted: Wanted, pins: AxisPins, wheelhouse: Wheelhouse, existing: Environment | None
) -> list[Folder]:
    """Builds the user's own projects, and resolves all else at once."""
    projects, needed = _own_projects(wanted, pins, wheelhouse, existing)
    requirements = [text for text in (*wanted.requirements, *needed) if _name(text) not in projects]
    constraints = [text for text in wanted.constraints if _name(text) not in pins.overrides]
    wheels: list[Wheel] = []
    if existing:
        wheels = _missing_wheels(requirements, constraints, pins, wheelhouse, existing)
    elif requirements or pins.requirements:
        overrides = sorted(pins.overrides.values())
        wheels = wheelhouse.resolve([*requirements, *pins.requirements], overrides, constraints)
    wheels = [w if w.name in pins.overrides else _with_hashes(w, wanted.hashes.get(w.name)) for w in wheels]
    fetched = (wheel for wheel in wheels if wheel.name not in projects)
    return [
        *projects.values(),
        *(Folder(wheelhouse.unpack(w), pins.axes.get(w.name), True, w) for w in fetched),
    ]


def _name(text: str) -> str | None:
    requirement = parse_requirement(text)
    return requirement.name if requirement else None


def _with_hashes(wheel: Wheel, allowed: set[str] | None) -> Wheel:
    """Keeps only the files that the user's --hash options allow."""
    if not allowed or not wheel.checksums:
        return wheel
    if allowed.isdisjoint(wheel.checksums):
        message = (
            f"No file of {wheel.name} {wheel.version} for this system has a hash that the requirements list"
        )
        raise LeakmatrixError(message, "Check the package index, or add the hash.")
    return replace(wheel, hashes=[each for each in wheel.hashes if each in allowed])


def _dependencies(folder: Path, extras: Iterable[str], target: Target) -> Iterator[Requirement]:
    """Yields what an unpacked wheel needs on the target with these extras, without markers."""
    systems = [target.markers | {"extra": extra} for extra in ("", *extras)]
    texts = Distribution.at(next(folder.glob("*.dist-info"))).requires or ()
    for requirement in filter(None, map(parse_requirement, texts)):
        if not requirement.marker or any(map(requirement.marker.evaluate, systems)):
            requirement.marker = None
            yield requirement


def _own_projects(
    wanted: Wanted, pins: AxisPins, wheelhouse: Wheelhouse, existing: Environment | None
) -> tuple[dict[str, Folder], list[str]]:
    """Returns the user's projects by name, and what they need. Only the latter goes into the lock file."""
    folders: dict[str, Folder] = {}
    waiting: list[tuple[str, frozenset[str]]] = []
    for project in wanted.projects:
        if not project.marker or Marker(project.marker).evaluate(wheelhouse.target.markers):
            wheel = project_wheel(project.path, wheelhouse, existing.python if existing else None)
            if wheel.name not in pins.overrides:
                label = f"{wheel.name} {wheel.version}"
                folders[wheel.name] = Folder(wheelhouse.unpack(wheel), None, True, label=label)
                waiting.append((wheel.name, project.extras))
    needed = []
    for name, extras in waiting:  # An extra may name further extras, so the list grows as it is read.
        for requirement in _dependencies(folders[name].path, extras, wheelhouse.target):
            if requirement.name not in folders:
                needed.append(str(requirement))
            elif (more := (requirement.name, frozenset(requirement.extras))) not in waiting:
                waiting.append(more)
    return folders, needed


def _missing_wheels(
    requirements: Sequence[str],
    constraints: Sequence[str],
    pins: AxisPins,
    wheelhouse: Wheelhouse,
    existing: Environment,
) -> list[Wheel]:
    """Returns what to lay over an existing environment, which otherwise keeps its own versions.

    That is the axes' projects, the packages that it lacks, and their dependencies that it cannot satisfy.
    """
    if not requirements and not pins.requirements:
        return []
    installed = existing.packages
    waiting = [text for text in requirements if _name(text) not in installed]
    waiting += [t for t in pins.requirements if not t.endswith(f"=={installed.get(_name(t) or '')}")]
    wheels: dict[str, Wheel] = {}
    while waiting:
        found = wheelhouse.resolve(waiting, sorted(pins.overrides.values()), constraints, ["--no-deps"])
        wheels |= {wheel.name: wheel for wheel in found}
        asked = list(filter(None, map(parse_requirement, waiting)))
        waiting = []
        for wheel in found:
            extras = [extra for each in asked if each.name == wheel.name for extra in each.extras]
            for need in _dependencies(wheelhouse.unpack(wheel), extras, wheelhouse.target):
                is_met = need.name in installed and need.specifier.contains(installed[need.name], True)
                waiting += [] if is_met or need.name in wheels else [str(need)]
    return list(wheels.values())
