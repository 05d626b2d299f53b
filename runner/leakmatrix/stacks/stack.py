"""Fetches a job's components into the cache, and describes the stack that its cell is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.versions import is_floating
from leakmatrix.plan.jobs import Job
from leakmatrix.spec.requirements import sort_lines
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.environments import Environment
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.packages import AxisPins, package_folders, package_lines
from leakmatrix.stacks.recipes import ComponentSource, pip_specifier
from leakmatrix.stacks.sources import provider_for
from leakmatrix.stacks.sources.api import FetchContext, Folder, Provision
from leakmatrix.stacks.target import Target, any_system
from leakmatrix.stacks.wheels import Wheelhouse

__all__ = ["Folder", "Stack", "StackBuilder"]


@dataclass(frozen=True)
class Stack:
    folders: list[Folder] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    """The exact version of each axis, as far as it is known."""
    in_image: list[str] = field(default_factory=list)
    """The axes that the image provides."""
    prefixes: list[str] = field(default_factory=list)
    """The folders of the image that hold them."""
    indexes: list[str] = field(default_factory=list)
    """The further package indexes that the wheels may come from."""


@dataclass(frozen=True)
class StackBuilder:
    cache: Cache
    pins: Pins
    arch: str

    def exact_toolkit(self, job: Job) -> dict[str, str]:
        """Returns the job's stack with a floating CUDA resolved, since every other choice depends on it."""
        stack = dict(job.stack)
        for axis, version in job.stack.items():
            component = catalogue().get(axis)
            if component and component.pins and is_floating(version) and not job.sources[axis].origins:
                wanted = f"{component.project}{pip_specifier(version)}"
                stack[axis] = (
                    Wheelhouse(self.cache, self.pins, any_system(self.arch)).resolve([wanted])[0].version
                )
        return stack

    def assemble(
        self,
        job: Job,
        components: Sequence[ComponentSource],
        target: Target,
        existing: Environment | None = None,
    ) -> Stack:
        """Asks each component's provider for its part, and then resolves the wheels of all together."""
        indexes = sorted({each.source.index for each in components if each.source.index})
        wanted = sort_lines(package_lines(job, (each.source for each in components)))
        wheelhouse = Wheelhouse(self.cache, self.pins, target, indexes, wanted.options)
        context = FetchContext(self.cache, self.pins, self.arch, wheelhouse)
        provisions = [(each, provider_for(each.source).fetch(each, context)) for each in components]
        needs = [(each.axis, provider_for(each.source).system_needs(each.source)) for each in components]
        wheels = package_folders(wanted, _axis_pins(provisions), wheelhouse, existing)
        folders = [folder for _, provision in provisions for folder in provision.folders] + wheels
        return Stack(
            folders=list({folder.path: folder for folder in folders}.values()),
            versions=_exact_versions(provisions, wheels),
            in_image=sorted({axis for axis, need in needs if need.holds_component}),
            prefixes=[prefix for _, need in needs for prefix in need.prefixes],
            indexes=[
                *indexes,
                *(option.partition(" ")[2] for option in wanted.options if "index-url " in option),
            ],
        )


_Provisions = Sequence[tuple[ComponentSource, Provision]]


def _axis_pins(provisions: _Provisions) -> AxisPins:
    return AxisPins(
        requirements=[text for _, provision in provisions for text in provision.requirements],
        overrides={name: text for _, provision in provisions for name, text in provision.overrides.items()},
        axes={name: each.axis for each, provision in provisions for name in provision.overrides},
    )


def _exact_versions(provisions: _Provisions, wheels: Sequence[Folder]) -> dict[str, str]:
    """An axis with several pip projects takes the version of its first."""
    resolved = {folder.wheel.name: folder.wheel.version for folder in wheels if folder.wheel}
    projects = {each.axis: provision.project for each, provision in reversed(provisions) if provision.project}
    versions = {each.axis: each.version for each, _ in provisions}
    versions |= {each.axis: provision.version for each, provision in provisions if provision.version}
    return versions | {axis: resolved[name] for axis, name in projects.items() if name in resolved}
