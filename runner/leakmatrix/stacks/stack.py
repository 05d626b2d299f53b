"""Turns a job's pieces into folders in the cache: the stack that its cell is made of."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.versions import is_floating
from leakmatrix.plan.jobs import Job
from leakmatrix.stacks import archives
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.folders import self_contained
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.recipes import ComponentSource, pip_specifier, platforms
from leakmatrix.stacks.target import Target, any_system
from leakmatrix.stacks.wheels import Wheel, Wheelhouse


@dataclass(frozen=True)
class Folder:
    path: Path
    axis: str | None
    is_wheel: bool
    wheel: Wheel | None = None
    download: tuple[str, str] | None = None
    """The address and sha256 of its archive. The user's own files have neither this nor a wheel."""

    def describe(self, versions: Mapping[str, str]) -> str:
        if self.wheel:
            return f"{self.wheel.name} {self.wheel.version}"
        return f"{self.axis} {versions[self.axis or '']}"


@dataclass(frozen=True)
class Stack:
    folders: list[Folder] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    """The exact version of each axis, as far as it is known."""
    in_image: list[str] = field(default_factory=list)
    """The axes that the image provides."""
    prefixes: list[str] = field(default_factory=list)
    """Where in the image they are."""
    indexes: list[str] = field(default_factory=list)
    """The further package indexes that the wheels may come from."""


@dataclass(frozen=True)
class StackBuilder:
    cache: Cache
    pins: Pins
    arch: str

    def exact_toolkit(self, job: Job) -> dict[str, str]:
        """The job's stack with a floating CUDA resolved, since every other choice depends on it."""
        stack = dict(job.stack)
        for axis, version in job.stack.items():
            component = catalogue().get(axis)
            if component and component.pins and is_floating(version) and not job.sources[axis].origins:
                wanted = f"{component.project}{pip_specifier(version)}"
                stack[axis] = (
                    Wheelhouse(self.cache, self.pins, any_system(self.arch)).resolve([wanted])[0].version
                )
        return stack

    def assemble(self, job: Job, pieces: Sequence[ComponentSource], target: Target) -> Stack:
        indexes = sorted({piece.source.index for piece in pieces if piece.source.index})
        folders = [folder for piece in pieces for folder in self._unpacked(piece)]
        wheels, resolved = self._wheels(job, pieces, Wheelhouse(self.cache, self.pins, target, indexes))
        layered = [piece for piece in pieces if piece.source.apt or piece.source.image]
        return Stack(
            folders=list({folder.path: folder for folder in folders + wheels}.values()),
            versions={piece.axis: piece.version for piece in pieces} | resolved,
            in_image=sorted({piece.axis for piece in layered}),
            prefixes=[prefix for p in layered if p.source.apt for prefix in p.source.apt.prefixes],
            indexes=indexes,
        )

    def _unpacked(self, piece: ComponentSource) -> list[Folder]:
        source, label = piece.source, f"{piece.axis} {piece.version}"
        if source.path and Path(source.path).is_dir():
            return [Folder(self_contained(self.cache, Path(source.path)), piece.axis, False)]
        if source.path:
            locked = self.pins.locked("archives", label)
            wanted = source.sha256 or (locked if self.pins.frozen else None)
            folder = archives.from_file(self.cache, Path(source.path), wanted)
            self.pins.learn("archives", label, folder.parent.name)
            return [Folder(folder, piece.axis, _is_wheel(folder))]
        addresses = []
        if source.url and source.sha256:
            if self.pins.locked("archives", label) != source.sha256 and self.pins.frozen:
                raise LeakmatrixError(
                    f"The lock file pins another sha256 for {label}", "Run without --frozen."
                )
            self.pins.learn("archives", label, source.sha256)
            addresses = [(source.url, source.sha256)]
        elif source.redist:
            platform = platforms()[self.arch]["redist_platform"]
            addresses = archives.redist_archives(
                self.cache, self.pins, source.redist, piece.version, platform
            )
        unpacked = [(archives.from_url(self.cache, self.pins, *address), address) for address in addresses]
        return [Folder(folder, piece.axis, _is_wheel(folder), download=at) for folder, at in unpacked]

    def _wheels(
        self, job: Job, pieces: Sequence[ComponentSource], house: Wheelhouse
    ) -> tuple[list[Folder], dict[str, str]]:
        """One resolution for the whole stack, in which an axis's version wins over any package's wish."""
        wanted = [*job.defaults.packages, *job.case.settings.packages]
        overrides: dict[str, str] = {}
        owner: dict[str, str] = {}
        leader: dict[str, str] = {}
        versions: dict[str, str] = {}
        for piece in pieces:
            wanted += piece.source.packages
            component = catalogue().get(piece.axis)
            for text in piece.source.pip:
                requirement = _requirement(text, piece)
                name = canonicalize_name(requirement.name)
                if component and component.pins and name == component.project:
                    meta = house.resolve([f"{name}{requirement.specifier}"])[0]
                    pinned = _toolkit_pins(house.unpack(meta), house.target)
                    versions[piece.axis] = meta.version
                    wanted += [pin for extra in requirement.extras for pin in pinned.get(extra, {}).values()]
                    named = {project: pin for pins in pinned.values() for project, pin in pins.items()}
                else:
                    wanted.append(text)
                    leader.setdefault(piece.axis, name)
                    named = {name: text}
                overrides |= named
                owner |= dict.fromkeys(named, piece.axis)
        wheels = house.resolve(wanted, sorted(overrides.values())) if wanted else []
        exact = {wheel.name: wheel.version for wheel in wheels}
        versions |= {axis: exact[name] for axis, name in leader.items() if name in exact}
        return [Folder(house.unpack(wheel), owner.get(wheel.name), True, wheel) for wheel in wheels], versions


def _requirement(text: str, piece: ComponentSource) -> Requirement:
    """The matrix file was checked before its versions were filled in."""
    try:
        return Requirement(text)
    except InvalidRequirement:
        message = f"{piece.version!r} is no pip version of {piece.axis}"
        raise LeakmatrixError(message, "Write it like 1.2, or give this version its own source.") from None


def _is_wheel(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _toolkit_pins(folder: Path, target: Target) -> Mapping[str, Mapping[str, str]]:
    """For each extra of a meta-package, its projects and their requirements.

    Reading them here spares resolving every extra, which some indexes answer by sending whole wheels.
    """
    pins: dict[str, dict[str, str]] = {}
    system = {"sys_platform": "linux", "platform_system": "Linux", "platform_machine": target.machine}
    for text in Distribution.at(next(folder.glob("*.dist-info"))).requires or ():
        requirement = Requirement(text)
        for extra in re.findall(r"""extra == ['"]([\w-]+)""", text):
            if requirement.marker and requirement.marker.evaluate(system | {"extra": extra}):
                name = canonicalize_name(requirement.name)
                pins.setdefault(extra, {})[name] = f"{name}{requirement.specifier}"
    return pins
