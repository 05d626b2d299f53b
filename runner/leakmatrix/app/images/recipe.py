"""What an image for some jobs of one cell is made of, worked out with or without Docker."""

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
    """Its system is the base, without the layers. Its case has no `env`, which may hold secrets."""
    base_spec: BaseImageSpec
    layers: list[Apt]


def recipe_for(host: Host, jobs: Sequence[Job]) -> Recipe:
    """Fetches all that any of the jobs needs."""
    if reason := skip_reason(jobs[0], None, host.arch):
        raise NotApplicableError(reason)
    found: list[ComponentSource] = []
    for piece in (piece for job in jobs for piece in host.component_sources(job)):
        found += [piece] if piece not in found else []
    packages = list(dict.fromkeys(package for job in jobs for package in job.case.settings.packages))
    settings = jobs[0].case.settings.model_copy(update={"packages": packages, "env": {}})
    job = replace(jobs[0], case=replace(jobs[0].case, settings=settings))
    base_spec, has_docker = base_image_spec(job, found), host.engine.name == "docker"
    system = host.engine.base(base_spec if has_docker else BaseImageSpec())
    filled = [piece.on(system.target) for piece in found]
    if not has_docker and filled != found:
        raise NotApplicableError("Its sources depend on the base image's system", "Use --engine docker.")
    if not has_docker and base_spec == BaseImageSpec():
        base_spec = BaseImageSpec(
            parent=f"python:{system.target.python}-slim"
        )  # the Python that the wheels are for
    stack = StackBuilder(host.cache, host.pins, host.arch).assemble(job, filled, system.target)
    return Recipe(Prepared(job, system, stack), base_spec, apt_layers(filled))


def preamble(host: Host, recipe: Recipe) -> str:
    """The base and the apt layers, as instructions that another machine can follow."""
    name = recipe.base_spec.image or recipe.base_spec.parent or dockerfiles.DEFAULT_PARENT
    name = host.pins.learned.get("images", {}).get(name, {}).get("digest") or name
    start = dockerfiles.start(name) if recipe.base_spec.image else dockerfiles.base(name)
    return start + "".join(_layer(host, apt, recipe.prepared.system.target) for apt in recipe.layers)


def _layer(host: Host, apt: Apt, target: Target) -> str:
    return dockerfiles.apt_layer(apt, host.pins.locked("apt", dockerfiles.apt_key(apt, target)))
