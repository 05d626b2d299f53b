"""One machine's means to run jobs: its cache, its engine, and what they make of a job."""

import itertools
import logging
import os
import platform
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from leakmatrix.catalogue.sources import Apt
from leakmatrix.engines.api import NOT_IN_DOCKER, BaseImageSpec, Engine, System, cell_environment
from leakmatrix.engines.choose import choose_engine
from leakmatrix.engines.gpus import Gpu
from leakmatrix.execute.options import RunOptions
from leakmatrix.model.cupti import cupti_failure
from leakmatrix.model.errors import NotApplicableError
from leakmatrix.model.versions import numbers
from leakmatrix.plan.jobs import Job
from leakmatrix.plan.rules import conflict
from leakmatrix.probe.cupti.choice import Cupti, choose
from leakmatrix.spec.base import ActiveEnvironment
from leakmatrix.spec.requirements import sort_lines
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.contexts import Dockerfile
from leakmatrix.stacks.lock import Entries, Pins
from leakmatrix.stacks.packages import package_lines
from leakmatrix.stacks.projects import project_state
from leakmatrix.stacks.recipes import ComponentSource, component_sources, language
from leakmatrix.stacks.sources import provider_for
from leakmatrix.stacks.stack import Stack, StackBuilder
from leakmatrix.stacks.target import Target, host_arch, l4t_release

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    job: Job
    system: System
    stack: Stack


def base_image_spec(job: Job, found: Sequence[ComponentSource]) -> BaseImageSpec:
    """Returns a component's image or environment, else a version's base, the matrix's or the catalogue's."""
    own = [piece.source for piece in found if not piece.from_catalogue]
    needs = [provider_for(source).system_needs(source) for source in own]
    images = sorted({need.image for need in needs if need.image})
    pythons = sorted({need.python for need in needs if need.python})
    bases = images + pythons or sorted({source.base for source in own if source.base})
    if len(bases) > 1:
        raise NotApplicableError(f"It needs both {' and '.join(bases)} as its base", "Exclude this cell.")
    if pythons:
        return BaseImageSpec(python=pythons[0])
    if bases:
        return BaseImageSpec(image=bases[0], is_essential=bool(images))
    base = job.defaults.base
    if isinstance(base, ActiveEnvironment):
        return BaseImageSpec(python=base.python, is_active=True)
    if base and base.dockerfile:
        return BaseImageSpec(dockerfile=Dockerfile.of(base), is_essential=True)
    if base:
        return BaseImageSpec(image=base.image, parent=base.parent)
    return BaseImageSpec(
        parent=min((piece.source.base for piece in found if piece.source.base), default=None)
    )


def first_base_image_spec(jobs: Sequence[Job]) -> BaseImageSpec:
    """Returns the base by which the engine is chosen: an existing environment, else the first job's."""
    in_environment = (job for job in jobs if any(source.python for source in job.sources.values()))
    for job in itertools.chain(in_environment, jobs):
        with suppress(NotApplicableError):
            return base_image_spec(job, component_sources(job, job.stack, host_arch()))
    return BaseImageSpec()


def apt_layers(found: Sequence[ComponentSource]) -> list[Apt]:
    return [layer for each in found for layer in provider_for(each.source).system_needs(each.source).layers]


def skip_reason(job: Job, gpu: Gpu | None, arch: str) -> str | None:
    """Why the job cannot run on this GPU and platform. It needs no download to tell."""
    facts = {"arch": arch} | ({"capability": gpu.capability} if gpu else {})
    facts |= {"driver": gpu.driver} if gpu and numbers(gpu.driver) else {}
    reason = job.skip or conflict(job.stack, job.defaults.overrule, facts)
    if not reason and arch == "jetson" and (release := l4t_release()):
        # Only the catalogue's packages are tied to the release. The user's own may be built for any.
        packaged = {axis: version for axis, version in job.stack.items() if not job.sources[axis].origins}
        return conflict(packaged, job.defaults.overrule, {"l4t": release})
    return reason


def static_skip_reason(job: Job, gpus: Sequence[Gpu], no_gpu_reason: str, engine: str) -> str | None:
    """Why a run on this host would skip the job, as far as that can be told without an engine."""
    if job.case.settings.gpu and not gpus:
        return job.skip or no_gpu_reason
    choices: Sequence[Gpu | None] = gpus if job.case.settings.gpu else [None]
    reasons = [skip_reason(job, gpu, host_arch()) for gpu in choices]
    if all(reasons):
        return reasons[0]
    try:
        found = component_sources(job, job.stack, host_arch())
        base_spec = base_image_spec(job, found)
    except NotApplicableError as error:
        return str(error)
    if base_spec.python and engine == "docker":
        return f"{NOT_IN_DOCKER}."
    needs_docker = base_spec.is_essential or apt_layers(found)
    return "It needs Docker." if needs_docker and engine == "local" else None


def own_files_state(job: Job) -> list[str]:
    """Returns digests of the job's Dockerfile and local projects, so that --resume sees a change."""
    base, wanted = job.defaults.base, sort_lines(package_lines(job, job.sources.values()))
    states = [project_state(project.path) for project in wanted.projects]
    return states + ([Dockerfile.of(base).state()] if base and base.dockerfile else [])


def default_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4


class Host:
    def __init__(
        self, options: RunOptions, locked: Entries, base_spec: BaseImageSpec, arch: str | None = None
    ) -> None:
        self.name = platform.node()
        self.arch = arch or host_arch()
        self.cache = Cache()
        self.pins = Pins(
            self.cache, locked, frozen=options.frozen, upgrade=options.upgrade, offline=options.offline
        )
        self.engine: Engine
        self.engine, self.engine_reason = choose_engine(options.engine, base_spec, self.cache, self.pins)
        self.stopping = threading.Event()
        self.reported_versions: dict[tuple[str, str], list[int]] = {}
        """What each library said, by image and file, so that it is asked only once."""
        self._stack_builder = StackBuilder(self.cache, self.pins, self.arch)
        self._cupti: dict[str, Cupti] = {}
        self._finding_cupti = threading.Lock()

    def component_sources(self, job: Job) -> list[ComponentSource]:
        return component_sources(job, self._stack_builder.exact_toolkit(job), self.arch)

    def prepare(self, job: Job, target: Target | None = None) -> Prepared:
        """Fetches what the job needs. With a `target`, for that system and without any image."""
        found = self.component_sources(job)
        if target and any(source.python for source in job.sources.values()):
            raise NotApplicableError(
                "It runs in an existing environment", "Fetch it on the host that has it."
            )
        system = System("", target) if target else self.engine.base(base_image_spec(job, found))
        on = system.target
        facts = {"gcc": on.gcc} if language(job.case) == "cuda" and on.gcc else {}
        if reason := conflict(job.stack, job.defaults.overrule, facts):
            raise NotApplicableError(reason, "Give this version a `base` with an older compiler.")
        found = [piece.on(on) for piece in found]
        if not target:
            system = self.engine.with_packages(system, apt_layers(found))
        return Prepared(job, system, self._stack_builder.assemble(job, found, on, system.existing))

    def cupti(self, gpu: Gpu) -> Cupti:
        with self._finding_cupti:
            if gpu.model not in self._cupti:
                found = choose(self.cache, gpu, cell_environment(gpu), offline=self.pins.offline)
                if found.error:
                    log.warning("%s", cupti_failure(found.error))
                self._cupti[gpu.model] = found
            return self._cupti[gpu.model]

    def close(self) -> None:
        self.stopping.set()
        self.engine.close()
