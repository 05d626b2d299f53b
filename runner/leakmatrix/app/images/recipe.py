"""Works out what the image of one cell is made of, with or without Docker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leakmatrix.catalogue.sources import Apt
from leakmatrix.engines.api import BaseImageSpec
from leakmatrix.engines.docker import dockerfiles
from leakmatrix.execute.host import Host, Prepared, apt_layers, base_image_spec, skip_reason
from leakmatrix.model.errors import NotApplicableError
from leakmatrix.plan.jobs import Job
from leakmatrix.stacks.recipes import ComponentSource
from leakmatrix.stacks.stack import StackBuilder
from leakmatrix.stacks.target import Target


@dataclass(frozen=True)
class Recipe:
    prepared: Prepared
    """The job on the base image, without the apt layers. Its case has no `env`, which may hold secrets."""
    base_spec: BaseImageSpec
    layers: list[Apt]


def recipe_for(host: Host, jobs: Sequence[Job]) -> Recipe:
    """Fetches everything that any of the jobs needs, and returns the recipe of their image."""
    if reason := skip_reason(jobs[0], None, host.arch):
        raise NotApplicableError(reason)
    found: list[ComponentSource] = []
    for source in (source for job in jobs for source in host.component_sources(job)):
        found += [source] if source not in found else []
    packages = list(dict.fromkeys(package for job in jobs for package in job.case.settings.packages))
    settings = jobs[0].case.settings.model_copy(update={"packages": packages, "env": {}})
    job = replace(jobs[0], case=replace(jobs[0].case, settings=settings))
    base_spec, has_docker = base_image_spec(job, found), host.engine.name == "docker"
    if base_spec.python:
        raise NotApplicableError("It runs in an existing environment", "Give that version a `pip` source.")
    if base_spec.dockerfile and not has_docker:
        raise NotApplicableError("Its base is a Dockerfile", "Use --engine docker.")
    system = host.engine.base(base_spec if has_docker else BaseImageSpec())
    filled = [source.on(system.target) for source in found]
    if not has_docker and filled != found:
        raise NotApplicableError("Its sources depend on the base image's system", "Use --engine docker.")
    if not has_docker and base_spec == BaseImageSpec():
        # The image gets the Python that the wheels are for.
        base_spec = BaseImageSpec(parent=f"python:{system.target.python}-slim")
    stack = StackBuilder(host.cache, host.pins, host.arch).assemble(job, filled, system.target)
    return Recipe(Prepared(job, system, stack), base_spec, apt_layers(filled))


def preamble(host: Host, recipe: Recipe) -> str:
    """Returns Dockerfile instructions for the base and the apt layers that another machine can build."""
    if recipe.base_spec.dockerfile:
        message = (
            f"Its base is built from {recipe.base_spec.dockerfile.name}, so another machine has no such image"
        )
        raise NotApplicableError(message, "Push that image, and name it as `base`.")
    name = recipe.base_spec.image or recipe.base_spec.parent or dockerfiles.DEFAULT_PARENT
    name = host.pins.learned.get("images", {}).get(name, {}).get("digest") or name
    start = dockerfiles.start(name) if recipe.base_spec.image else dockerfiles.base(name)
    return start + "".join(_layer(host, apt, recipe.prepared.system.target) for apt in recipe.layers)


def _layer(host: Host, apt: Apt, target: Target) -> str:
    return dockerfiles.apt_layer(apt, host.pins.locked("apt", dockerfiles.apt_key(apt, target)))
