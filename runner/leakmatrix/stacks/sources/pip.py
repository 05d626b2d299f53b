"""Provides a component as pip requirements, which are resolved together with the rest of the stack."""

import re
from collections.abc import Mapping
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.recipes import ComponentSource
from leakmatrix.stacks.sources.api import FetchContext, Provider, Provision
from leakmatrix.stacks.target import Target


class PipProvider(Provider):
    def fetch(self, component: ComponentSource, context: FetchContext) -> Provision:
        built_in, wheelhouse = catalogue().get(component.axis), context.wheelhouse
        requirements: list[str] = []
        overrides: dict[str, str] = {}
        project = version = None
        for text in component.source.pip:
            requirement = _requirement(text, component)
            name = canonicalize_name(requirement.name)
            if built_in and built_in.pins and name == built_in.project:
                meta_package = wheelhouse.resolve([f"{name}{requirement.specifier}"])[0]
                extras = _pins_by_extra(wheelhouse.unpack(meta_package), wheelhouse.target)
                requirements += [
                    pin for extra in requirement.extras for pin in extras.get(extra, {}).values()
                ]
                overrides |= {pinned: pin for pins in extras.values() for pinned, pin in pins.items()}
                version = meta_package.version
            else:
                requirements.append(text)
                overrides[name] = text
                project = project or name
        return Provision(requirements=requirements, overrides=overrides, project=project, version=version)


def _requirement(text: str, component: ComponentSource) -> Requirement:
    """The text may be invalid, because the matrix file was checked before its versions were filled in."""
    try:
        return Requirement(text)
    except InvalidRequirement:
        message = f"{component.version!r} is not a pip version of {component.axis}"
        raise LeakmatrixError(message, "Write it like 1.2, or give this version its own source.") from None


def _pins_by_extra(folder: Path, target: Target) -> Mapping[str, Mapping[str, str]]:
    """Returns the projects of each extra of a meta-package, with their requirements.

    Reading them here avoids resolving every extra, which some indexes answer by sending whole wheels.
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
