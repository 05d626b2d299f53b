"""Defines what a provider is given, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leakmatrix.catalogue.sources import Apt, Source
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.recipes import ComponentSource
from leakmatrix.stacks.wheels import Wheel, Wheelhouse


@dataclass(frozen=True)
class Folder:
    """A folder that a cell gets read-only, with its libraries, headers and modules on the search paths."""

    path: Path
    axis: str | None
    is_wheel: bool
    wheel: Wheel | None = None
    download: tuple[str, str] | None = None
    """The address and sha256 of its archive. The user's own files have neither this nor a wheel."""
    label: str | None = None
    """The name and version of a project that was built from the user's own files."""

    @classmethod
    def from_archive(cls, path: Path, axis: str, download: tuple[str, str] | None = None) -> "Folder":
        return cls(path, axis, any(path.glob("*.dist-info")), download=download)

    def describe(self, versions: Mapping[str, str]) -> str:
        if self.wheel:
            return f"{self.wheel.name} {self.wheel.version}"
        return self.label or f"{self.axis} {versions[self.axis or '']}"


@dataclass(frozen=True)
class SystemNeeds:
    """What a source asks of the system that its cell starts from. The engine meets these needs."""

    image: str | None = None
    """The image that holds the component, which the cell must start from."""
    layers: Sequence[Apt] = ()
    """The packages to install on the base image."""
    prefixes: Sequence[str] = ()
    """The folders of the system that hold the component."""
    python: str | None = None
    """The interpreter of an existing environment that holds the component, which the cell must run in."""

    @property
    def holds_component(self) -> bool:
        return bool(self.image or self.layers or self.python)


@dataclass(frozen=True)
class FetchContext:
    cache: Cache
    pins: Pins
    arch: str
    wheelhouse: Wheelhouse
    """It resolves wheels for the cell's Python and platform, which are its `target`."""


@dataclass(frozen=True)
class Provision:
    """What a source adds to a stack. The requirements of all sources are resolved together afterwards."""

    folders: Sequence[Folder] = ()
    requirements: Sequence[str] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    """The pip projects that belong to the axis, each with a requirement that wins over any other."""
    project: str | None = None
    """The pip project whose resolved version is the exact version of the axis."""
    version: str | None = None
    """The exact version of the axis, if it is known already."""


class Provider:
    """Supplies components from one kind of source. A subclass overrides the methods that apply to it.

    The methods are called from several threads. They raise LeakmatrixError.
    """

    def system_needs(self, source: Source) -> SystemNeeds:
        """Is called before the cell's system is chosen, and must not use the network."""
        return SystemNeeds()

    def fetch(self, component: ComponentSource, context: FetchContext) -> Provision:
        """Fills the cache through `context.pins`, which applies the lock file, --frozen and --offline."""
        return Provision()

    def local_state(self, source: Source) -> str | None:
        """Returns a digest of the user's files that the source reads, so that --resume sees a change."""
        return None
