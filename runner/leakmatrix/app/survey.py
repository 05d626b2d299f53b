"""Finds out what a project's folder says about its packages, its image and its tests."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from leakmatrix.model.backports import tomllib
from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.spec.requirements import file_lines, parse_requirement
from leakmatrix.spec.text import read_text
from leakmatrix.stacks.environments import Environment, active_python, describe_environment

_DOCKERFILES = ("Dockerfile", "docker/Dockerfile", "Containerfile")
_TEST_FOLDERS = ("tests", "test", "testing")
_TEST_FILES = ("test_*.py", "*_test.py")
_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_TEST_REQUIREMENTS = ("requirements-test.txt", "test-requirements.txt", "requirements-dev.txt")
_OWN_ENVIRONMENTS = (".venv/bin/python", "venv/bin/python")


@dataclass(frozen=True)
class Survey:
    packages: list[str]
    """The entries for `packages`."""
    required: list[Requirement]
    """What those entries name directly."""
    dockerfile: str | None
    tests: list[str]
    python: str | None
    """The project's own environment, or else the active one, as a matrix file would name it."""
    installed: dict[str, str]


def survey(folder: Path) -> Survey | None:
    """Returns None for a folder that has no sign of a project."""
    tests = [name for name in _TEST_FOLDERS if any(any((folder / name).rglob(p)) for p in _TEST_FILES)]
    tests = tests or sorted({file.name for pattern in _TEST_FILES for file in folder.glob(pattern)})
    packages, texts = _from_requirements(folder, bool(tests))
    project_packages, project_texts = _from_project(folder, bool(tests))
    dockerfile = next((name for name in _DOCKERFILES if (folder / name).is_file()), None)
    python = next((name for name in _OWN_ENVIRONMENTS if (folder / name).is_file()), None)
    if not (tests or packages or project_packages or dockerfile or python):
        return None
    environment = _environment(str(folder.absolute() / python) if python else None)
    return Survey(
        packages=packages + project_packages,
        required=list(filter(None, map(parse_requirement, texts + project_texts))),
        dockerfile=dockerfile,
        tests=tests,
        python=(python or environment.python) if environment and environment.activation else None,
        installed=environment.packages if environment else {},
    )


def _environment(python: str | None) -> Environment | None:
    with suppress(LeakmatrixError):
        return describe_environment(python or active_python())
    return None


def _from_requirements(folder: Path, has_tests: bool) -> tuple[list[str], list[str]]:
    """Returns the entries for the requirement files, and the lines of the main one and those it includes."""
    main = [name for name in ("requirements.txt",) if (folder / name).is_file()]
    for_tests = [name for name in _TEST_REQUIREMENTS if has_tests and (folder / name).is_file()][:1]
    files, texts = [folder.resolve() / name for name in main], []
    for file in files:  # The list grows as it is read.
        for _, line in file_lines(file):
            texts.append(line.partition(" --")[0])
            if nested := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
                path = (file.parent / nested[1]).resolve()
                files += [path] if path not in files and path.is_file() else []
    return [f"-r {name}" for name in main + for_tests], texts


def _from_project(folder: Path, has_tests: bool) -> tuple[list[str], list[str]]:
    """Returns the entries for the project, and its dependencies. An application is often not built."""
    file = folder / "pyproject.toml"
    try:
        data: dict[str, Any] = tomllib.loads(read_text(file)) if file.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}", "Correct it.") from None
    project = data.get("project", {})
    dependencies, extras = list(project.get("dependencies", [])), project.get("optional-dependencies", {})
    extra = next((name for name in _TEST_EXTRAS if has_tests and name in extras), None)
    groups = data.get("dependency-groups", {})
    group: list[Any] = next(
        (groups[name] for name in _TEST_EXTRAS if has_tests and not extra and name in groups), []
    )
    for_tests = [entry for entry in group if isinstance(entry, str)]
    is_built = (
        "build-system" in data
        or os.path.isfile(folder / "setup.py")
        or (project and (folder / "src").is_dir())
    )
    if is_built:
        return [f".[{extra}]" if extra else ".", *for_tests], dependencies
    return [*dependencies, *extras.get(extra, []), *for_tests], dependencies
