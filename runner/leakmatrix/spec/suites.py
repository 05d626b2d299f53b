"""Resolves a `pytest` case, and makes a case of each of its tests."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

from leakmatrix.spec.document import Document, Place
from leakmatrix.spec.matrix import Case
from leakmatrix.spec.paths import existing_path
from leakmatrix.spec.sections import CaseSection

_PROJECT_FILES = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py")
_MAX_FILES_READ = 500  # They are only read to learn which parts of a component to fetch.


def read_suite(
    document: Document, place: Place, section: CaseSection, needs: tuple[str, ...], *, has_own_python: bool
) -> Case:
    """pytest is added to the packages, unless the case runs in an environment that exists already."""
    text, separator, node = (section.pytest or "").partition("::")
    path = existing_path(document, (*place, "pytest"), text).resolve()
    root = document.path.absolute().parent.resolve()
    if not path.is_relative_to(root):
        folders = [path, *path.parents][path.is_file() :]
        root = next((f for f in folders if any((f / name).is_file() for name in _PROJECT_FILES)), folders[0])
    source = path.relative_to(root).as_posix()
    files = [file.relative_to(root).as_posix() for file in islice(path.rglob("*test*.py"), _MAX_FILES_READ)]
    update = {
        "pytest": source + separator + node,
        "packages": section.packages + ["pytest"] * (not has_own_python),
    }
    settings = section.model_copy(update=update)
    name = section.name or settings.pytest or ""
    return Case(name, "command", root, Path(), source, needs, None, settings, (*_conftests(source), *files))


def _conftests(source: str) -> tuple[str, ...]:
    return tuple(str(folder / "conftest.py") for folder in PurePosixPath(source).parents)


def cases_of(suite: Case, tests: Iterable[str]) -> list[Case]:
    """Returns a case for each of these tests that the suite's path and name select."""
    prefix = f"{suite.settings.name}::" if suite.settings.name else ""
    whole = replace(suite, name=suite.settings.pytest or "")
    return [
        replace(suite, name=prefix + test, test=test, source=file, also_reads=_conftests(file))
        for test in tests
        for file in [test.partition("::")[0]]
        if whole.includes(test) and suite.includes(prefix + test)
    ]
