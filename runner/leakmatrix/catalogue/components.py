"""Reads images/components, which says where each version comes from and what it is compatible with."""

from functools import cache
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict

from leakmatrix.catalogue.sources import TEXT_LOADER, Source, as_list
from leakmatrix.model import bundled
from leakmatrix.model.versions import LATEST, clauses, is_floating, matches, numbers

Conditions = Annotated[list[str], BeforeValidator(as_list)]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Recipe(Entry):
    """One way to get a component. For each part, the first recipe that matches is used.

    Text in `source` may hold {version}, {major}, {minor}, {spec} (a pip specifier such as ==9.14.*),
    {cuda_major}, {cuda_minor} and the names in images/platforms.yaml.
    """

    part: str = "main"
    """"main" is always fetched; any other part only for a case that uses it."""
    when: dict[str, Conditions] = {}
    """Conditions on axes and on `arch` (x86_64, aarch64, jetson)."""
    source: Source | None = None
    unavailable: str | None = None
    """It replaces `source`, and says why there is none and what the user can do."""


class Part(Entry):
    """The signs that a case uses an optional part."""

    mentions: list[str] = []
    """Regular expressions to look for in the case's source."""
    languages: list[Literal["python", "c++", "cuda"]] = []


class Rule(Entry):
    """The requirements of some versions of the component. Every condition that is given must hold."""

    id: str
    versions: Conditions
    needs: dict[str, Conditions]
    """Conditions on other axes, or on `driver`, `capability`, `gcc`, `arch` and a Jetson's `l4t`."""
    source: str


class Report(Entry):
    """The function that returns a loaded library's version."""

    library: str
    """The file name up to ".so"."""
    symbol: str
    call: Literal["return", "out", "out-pair", "property"]
    """The signature is int f(), f(int *), f(int *major, int *minor), or f(libraryPropertyType, int *)."""
    scales: list[list[int]] = []
    """Divisors of major, minor, ...; the first list whose major divisor fits the number applies."""


class Component(Entry):
    """One built-in axis."""

    name: str
    aliases: list[str] = []
    releases: list[str]
    """The series that the rules know, oldest first. Anything newer is tried, not refused."""
    default: str | None = None
    """The version to use when another component needs this one and the matrix has no such axis."""
    companions: list[str] = []
    """Axes that a published build of this component cannot load without."""
    project: str | None = None
    """The pip project whose version is this component's."""
    pins: bool = False
    """Whether `project` is a meta-package whose extras fix the versions of all the others."""
    owns: list[str] = []
    """File name patterns of its libraries. Loading one from anywhere else is an error."""
    reports: list[Report] = []
    parts: dict[str, Part] = {}
    recipes: list[Recipe] = []
    rules: list[Rule] = []
    modules: dict[str, list[str]] = {}
    """Python modules that a meta-package would provide: each imports these, and re-exports the last."""
    stacks: dict[str, dict[str, str]] = {}
    """If the component fixes others, as JetPack does, this maps each of its versions to theirs."""

    def stand_in(self, version: str) -> str:
        """Returns the plain version by which recipes and rules are chosen, also for `latest` or a range."""
        if not is_floating(version):
            return version
        known = [r for r in self.releases if version == LATEST or matches(r, version)]
        return known[-1] if known else (clauses(version) or [("", version)])[0][1]

    def is_newer_than_known(self, version: str) -> bool:
        return matches(version, f">{self.releases[-1]}") or not numbers(version)


@cache
def catalogue() -> dict[str, Component]:
    """Returns every built-in component, by name."""
    files = sorted((bundled.folder("images") / "components").glob("*.yaml"))
    found = [Component.model_validate(yaml.load(file.read_bytes(), TEXT_LOADER)) for file in files]
    return {component.name: component for component in found}
