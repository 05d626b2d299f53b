"""Defines a validated matrix, in which every name and path is resolved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from leakmatrix.catalogue.sources import Source
from leakmatrix.model.results import Known
from leakmatrix.model.versions import Selector
from leakmatrix.spec.sections import BaseSection, CaseSection


@dataclass(frozen=True)
class Axis:
    versions: dict[str, Source]
    """The listed versions. One with no origin comes from the catalogue."""
    shared: Source
    """The source of every version that has none of its own."""
    included: dict[str, Source] = field(default_factory=dict)
    """The versions that only `include` names."""

    @property
    def pip(self) -> list[str]:
        return self.shared.pip

    def source(self, version: str) -> Source:
        return self.versions.get(version) or self.included.get(version, self.shared)


def is_part_of(test: str, group: str) -> bool:
    """Returns whether the name is the group's, or continues it as pytest's ids do."""
    if group == ".":
        return test == group or "::" in test or test.endswith(".py")
    return test == group or test.startswith((f"{group}/", f"{group}::", f"{group}["))


def part_of_suite(name: str, cases: Sequence["Case"]) -> "Case | None":
    """Returns the last suite that includes the name, narrowed to the tests that this selects."""
    return next((replace(case, name=name) for case in reversed(cases) if case.includes(name)), None)


@dataclass(frozen=True)
class Case:
    name: str
    kind: Literal["python", "native", "cmake", "command"]
    root: Path
    """The folder that a cell can see."""
    folder: Path
    """The case's working directory, relative to `root`."""
    source: str | None
    """Its file, relative to `folder`."""
    needs: tuple[str, ...]
    components: tuple[str, ...] | None
    """The components that it takes from a fixed stack such as JetPack. None means all of them."""
    settings: CaseSection
    also_reads: tuple[str, ...] = ()
    """Further files, relative to `folder`, that are part of the case if they exist."""
    test: str | None = None
    """pytest's id, if the case is one test of a suite."""

    @property
    def is_suite(self) -> bool:
        """Whether it stands for tests that have yet to be collected."""
        return bool(self.settings.pytest and not self.test)

    def includes(self, name: str) -> bool:
        """Returns whether it is a suite, and the name is that of a folder, file, class or test in it."""
        return self.is_suite and is_part_of(name, self.name)

    @property
    def file(self) -> Path | None:
        return self.root / self.folder / self.source if self.source else None


@dataclass(frozen=True)
class Matrix:
    file: Path
    base: BaseSection | None
    axes: dict[str, Axis]
    packages: list[str]
    exclude: list[Selector]
    include: list[Selector]
    cases: list[Case]
    known: list[Known]
    overrule: list[str]
    memory: int | None
    keep: int | None

    def with_versions(self, axis: str, versions: Iterable[str]) -> "Matrix":
        """Returns the same matrix with only these versions on one axis."""
        old = self.axes[axis]
        new = replace(old, versions={version: old.source(version) for version in versions})
        include = [entry for entry in self.include if set(entry.get(axis, ())) <= set(new.versions)]
        return replace(self, axes=self.axes | {axis: new}, include=include)
