"""Chooses the sources of a job's components: the user's own, or the catalogue's recipes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import yaml

from leakmatrix.catalogue.components import Component, catalogue
from leakmatrix.catalogue.sources import Source
from leakmatrix.model import bundled
from leakmatrix.model.errors import NotApplicableError
from leakmatrix.model.versions import LATEST, cell_matches, clauses, numbers
from leakmatrix.plan.jobs import Job
from leakmatrix.spec.matrix import Case
from leakmatrix.stacks.folders import walk
from leakmatrix.stacks.target import Target

_MAX_BYTES_READ = 32 << 20  # A command may name a large data file, but code is smaller than this.
_MAX_FILES_READ = 500  # It keeps planning quick in a large source tree.
SOURCE_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hpp", ".cuh", ".txt", ".cmake"}


@dataclass(frozen=True)
class ComponentSource:
    """One thing to fetch for an axis."""

    axis: str
    version: str
    source: Source
    from_catalogue: bool

    @property
    def label(self) -> str:
        """Names the component in messages and in the lock file."""
        return f"{self.axis} {self.version}"

    def on(self, target: Target) -> "ComponentSource":
        """Returns a copy with the placeholders for the base image's system filled in."""
        return replace(self, source=self.source.fill({"os": target.os, "codename": target.codename}))


@cache
def platforms() -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = yaml.safe_load(
        (bundled.folder("images") / "platforms.yaml").read_bytes()
    )["architectures"]
    return found


def pip_specifier(version: str) -> str:
    """Turns a version into a pip specifier. 9.14 means all of 9.14.*, in a range too."""
    if version == LATEST:
        return ""
    return ",".join(_pip_clause(*clause) for clause in clauses(version) or [("==", version)])


def _pip_clause(sign: str, bound: str) -> str:
    if not re.fullmatch(r"[\d.]+", bound) or sign in (">=", "<"):
        return sign + bound
    if sign in ("==", "!="):
        return f"{sign}{bound}.*"
    *series, last = numbers(bound)
    return ("<" if sign == "<=" else ">=") + ".".join(map(str, [*series, last + 1]))


def case_files(case: Case) -> list[Path]:
    """Returns a case's source, the files that its command names, and their headers and sibling modules.

    Stored runs hold a digest of these files, so the set must stay as it is. `imported_files` is wider.
    """
    folder = case.root / case.folder
    if case.kind == "cmake":
        return [path for path in walk(folder) if path.suffix in SOURCE_SUFFIXES and path.is_file()][
            :_MAX_FILES_READ
        ]
    named = [folder / word for word in re.findall(r"[\w./+-]{1,200}", case.settings.command or "")]
    named += [folder / name for name in case.also_reads]
    files = [path for path in dict.fromkeys([case.file, *named]) if path and path.is_file()]
    for file in files:
        if file.suffix in (".py", *SOURCE_SUFFIXES) and len(files) < _MAX_FILES_READ:
            pattern = r'#\s*include\s*"([^"\n]{1,200})"|^[ \t]*(?:from|import) +(\w{1,200})'
            for header, module in re.findall(pattern, _text(file), re.MULTILINE):
                path = (file.parent / (header or f"{module}.py")).resolve()
                files += [path] if path.is_file() and path not in files else []
    return files


def _text(file: Path) -> str:
    with file.open("rb") as stream:
        return stream.read(_MAX_BYTES_READ).decode("latin-1").replace("\0", "\n")


def language(case: Case) -> str:
    if case.kind in ("python", "command"):
        return case.kind
    files = case_files(case) if case.kind == "cmake" else [Path(case.source or "")]
    return "cuda" if any(file.suffix == ".cu" for file in files) else "c++"


def _parts(component: Component, case: Case) -> list[str]:
    """Returns the parts of a component that the case uses or mentions. No other part is fetched."""
    files = case_files(case) if component.parts else []
    if case.components is not None:  # A bundled case shares its helper files with other cases.
        files = files[:1]
    text, case_language = "\n".join([case.settings.command or "", *map(_text, files)]), language(case)
    return ["main"] + [
        name
        for name, part in component.parts.items()
        if name in case.settings.uses
        or case_language in part.languages
        or any(re.search(pattern, text, re.IGNORECASE) for pattern in part.mentions)
    ]


def placeholders(stack: Mapping[str, str], axis: str, arch: str) -> dict[str, str]:
    plain = _stand_ins(stack)
    major, minor, *_ = *map(str, numbers(plain[axis])), "", ""
    cuda = plain.get("cuda") or catalogue()["cuda"].default or ""
    cuda_major, cuda_minor, *_ = *map(str, numbers(cuda)), "", ""
    own = {"version": plain[axis], "major": major, "minor": minor, "spec": pip_specifier(stack[axis])}
    return platforms().get(arch, {}) | own | {"cuda_major": cuda_major, "cuda_minor": cuda_minor}


def _stand_ins(stack: Mapping[str, str]) -> dict[str, str]:
    """Replaces a bare major version, a range or `latest` with the newest known series that it means."""
    asked = {axis: f"=={version}" if version.isdigit() else version for axis, version in stack.items()}
    return {a: catalogue()[a].stand_in(asked[a]) if a in catalogue() else v for a, v in stack.items()}


def component_sources(job: Job, stack: Mapping[str, str], arch: str) -> list[ComponentSource]:
    """Returns what to fetch for the job. `stack` is the job's, perhaps with a floating version resolved."""
    context = _stand_ins(stack) | {"arch": arch, "language": language(job.case)}
    found = []
    for axis, version in stack.items():
        own, values = job.sources[axis], placeholders(stack, axis, arch)
        pip = [r if re.search(r"[=<>@~{]", r) else r + "{spec}" for r in own.pip]
        found.append(ComponentSource(axis, version, own.model_copy(update={"pip": pip}).fill(values), False))
        if own.origins:
            continue
        component = catalogue()[axis]
        for part in _parts(component, job.case):
            fitting = (
                r for r in component.recipes if r.part == part and cell_matches(context, r.when, newest=True)
            )
            recipe = next(fitting, None)
            if recipe and recipe.source:
                found.append(ComponentSource(axis, version, recipe.source.fill(values), True))
            elif recipe or (part == "main" and not component.stacks):
                why = recipe.unavailable if recipe else "Give this version a path, a url or an image"
                raise NotApplicableError(f"There is no {axis} {version} to fetch for {arch}", f"{why}.")
    return found
