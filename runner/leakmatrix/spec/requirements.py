"""Reads `packages` as pip would, into lines that name no further file and hold only absolute paths.

The lines stay text, so that whatever digests or sends a job covers the content of its requirement files.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NoReturn
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from leakmatrix.catalogue.sources import fill, is_path
from leakmatrix.model.errors import UsageError
from leakmatrix.spec.document import Document, Place
from leakmatrix.spec.paths import existing_path
from leakmatrix.spec.text import read_text

PROJECT_FILES = ("pyproject.toml", "setup.py")

_CONSTRAINT = "--constrain-to"
"""This starts a line that came from a constraints file."""
_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
}
_WITH_VALUE = ("--index-url", "--extra-index-url", "--find-links", "--trusted-host", _CONSTRAINT)
_SWITCHES = ("--no-index", "--pre")
_IGNORED = ("--prefer-binary", "--only-binary", "--no-binary", "--require-hashes", "--use-feature")
"""Wheels are preferred and hashes are checked in any case."""
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_HASH = re.compile(r"\s+--hash[\s=]+(\S+)")
_PROJECT = re.compile(r"(?P<path>.*?)\s*(?:\[(?P<extras>[\w\s,.-]*)\])?\s*(?:;(?P<marker>.*))?")
_MAX_LINES = 20_000  # Files that include each other many times could otherwise expand without bound.


def parse_requirement(text: str) -> Requirement | None:
    """Returns the requirement under its canonical name, or None for a line that names no project."""
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError):
        return None
    requirement.name = canonicalize_name(requirement.name)
    return requirement


class Project(NamedTuple):
    """A folder, a wheel or a source archive of the user's."""

    path: Path
    extras: frozenset[str]
    marker: str | None


@dataclass
class Wanted:
    requirements: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    projects: list[Project] = field(default_factory=list)
    hashes: dict[str, set[str]] = field(default_factory=dict)
    """The sha256 values that --hash allows, by project."""


def sort_lines(lines: Iterable[str]) -> Wanted:
    """Sorts the lines that `read_requirements` returned by their kind."""
    wanted = Wanted()
    for line in dict.fromkeys(lines):
        if line.startswith(_CONSTRAINT):
            wanted.constraints.append(_HASH.sub("", line.removeprefix(_CONSTRAINT)).strip())
        elif line.startswith("-"):
            wanted.options.append(line)
        elif line.startswith(os.sep) and (found := _PROJECT.fullmatch(line)):
            extras = frozenset(re.findall(r"[\w.-]+", found["extras"] or ""))
            wanted.projects.append(Project(Path(found["path"]), extras, found["marker"]))
        else:
            wanted.requirements.append(_HASH.sub("", line))
            if (hashes := _HASH.findall(line)) and (named := parse_requirement(wanted.requirements[-1])):
                wanted.hashes.setdefault(named.name, set()).update(h.removeprefix("sha256:") for h in hashes)
    return wanted


def file_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yields a requirements file's lines with their numbers, joined where continued and without comments."""
    pending = ""
    for number, line in enumerate([*read_text(path).split("\n"), ""], 1):
        pending += re.sub(r"(^|\s)#.*", "", line).rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1]
        elif pending:
            yield number, " ".join(pending.split())
            pending = ""


def read_requirements(document: Document, place: Place, lines: Sequence[str], version: str = "") -> list[str]:
    """Expands the `packages` at this place. A plain requirement stays as it is."""
    found: list[str] = []
    for index, line in enumerate(lines):
        reader = _Reader(document, (*place, "packages", index))
        if line.startswith("-") or is_path(line):
            reader.add(fill(line, {"version": version}))
        elif re.fullmatch(r"[\w.-]*(requirements|constraints)[\w.-]*\.(txt|in)", line):
            reader.fail(f"{line} is a file, not a package", f'Write "-r {line}".')
        else:
            reader.lines.append(line)
        found += reader.lines
    return found


class _Reader:
    def __init__(self, document: Document, place: Place) -> None:
        self.lines: list[str] = []
        self._document, self._place = document, place
        self._open: list[Path] = []
        self._where = ""
        self._count = 0

    def fail(self, message: str, remedy: str) -> NoReturn:
        self._document.fail(self._place, self._where + message, remedy)

    def add(self, line: str, is_constraint: bool = False) -> None:
        if (option := _OPTION.fullmatch(line)) and line.startswith("-"):
            self._add_option(_SHORT.get(option[1], option[1]), option[2].strip("'\""))
        elif local := re.fullmatch(
            r"(?:[\w.-]+(\[.*\])?\s*@\s*)?file:(?://)?([^#;]+?)\s*(#\S*)?(;.*)?", line
        ):
            self._add_project(unquote(local[2]) + (local[1] or "") + (local[4] or ""))
        elif is_path(line):
            self._add_project(_HASH.sub("", line))
        elif parse_requirement(_HASH.sub("", line)) or re.match(r"[\w+]+://", line):
            self.lines.append(f"{_CONSTRAINT} {line}" if is_constraint else line)
        else:
            self.fail(f"{line!r} is not a pip requirement", "Write it like numpy==2.1.")

    def _add_option(self, option: str, value: str) -> None:
        if option in _SWITCHES:
            self.lines.append(option)
        elif option in _IGNORED:
            pass
        elif option not in ("--requirement", "--constraint", "--editable", *_WITH_VALUE):
            self.fail(f"{option} is not an option of a requirements file", "Remove it.")
        elif not value:
            self.fail(f"{option} has no value", 'Keep the two in one entry, such as "-r requirements.txt".')
        elif option == "--editable":
            self.add(value if "://" in value or is_path(value) or value.startswith("file:") else f"./{value}")
        elif option in ("--requirement", "--constraint"):
            self._add_file(self._beside(value), option == "--constraint")
        elif option == "--find-links" and "://" not in value and "$" not in value:
            self.lines.append(f"{option} {self._beside(value)}")
        else:
            self.lines.append(f"{option} {value}")

    def _beside(self, text: str) -> Path:
        """As in pip, a nested file is relative to the file that names it."""
        if "://" in text:
            self.fail(f"{text} is an address", "Save the file beside the matrix file, and name that.")
        if not self._open:
            return existing_path(self._document, self._place, text)
        if not os.path.exists(path := self._open[-1].parent / os.path.expanduser(text.replace("\\", "/"))):
            self.fail(f"{text} does not exist", f"Its path is relative to {self._open[-1].name}.")
        return path.resolve()

    def _add_file(self, path: Path, is_constraint: bool) -> None:
        if path in self._open:
            self.fail(f"{path.name} includes itself", "Remove this line.")
        try:
            lines = list(file_lines(path))
        except UsageError as error:
            self.fail(error.message, "Name a requirements file.")
        self._count += len(lines)
        if self._count > _MAX_LINES:
            self.fail(
                f"this expands to more than the limit of {_MAX_LINES:,} lines", "Include each file once."
            )
        self._open.append(path)
        for number, line in lines:
            self._where = f"in {path.name}, line {number}: "
            self.add(line, is_constraint)
        self._open.pop()

    def _add_project(self, line: str) -> None:
        """Pip looks for a project in the folder where it is run, which here is the matrix file's."""
        found = _PROJECT.fullmatch(line)
        assert found
        path = existing_path(self._document, self._place, found["path"]).resolve()
        if path.is_dir() and not any((path / name).is_file() for name in PROJECT_FILES):
            self.fail(f"{found['path']} is not a Python project", "It needs a pyproject.toml or a setup.py.")
        if found["marker"] and not parse_requirement(f"project;{found['marker']}"):
            self.fail(f"{found['marker']!r} is not a marker", "Write it like python_version < '3.12'.")
        self.lines.append(f"{path}{line[found.end('path') :]}")
