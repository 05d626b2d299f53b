"""A started cell, with its case built and ready to be measured."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from leakmatrix.engines.api import MAX_PROCESSES, Sandbox
from leakmatrix.engines.gpus import Gpu
from leakmatrix.execute import layout
from leakmatrix.execute.host import Host, Prepared, default_memory
from leakmatrix.probe import kit
from leakmatrix.probe.session import Session
from leakmatrix.spec.sections import CaseSection

MAX_OUTPUT = 256 << 20


@dataclass(frozen=True)
class OpenCell:
    prepared: Prepared
    session: Session
    paths: Mapping[str, str]
    has_steps: bool
    """Whether the probe drives the loop; otherwise the case is a program."""
    provided: Mapping[str, list[str]]
    """The file names of each axis's libraries."""

    @property
    def settings(self) -> CaseSection:
        return self.prepared.job.case.settings

    @property
    def takes_iterations(self) -> bool:
        return "{iterations}" in (self.settings.command or self.settings.args)


@contextmanager
def open_cell(host: Host, prepared: Prepared, gpu: Gpu | None) -> Iterator[OpenCell]:
    job = prepared.job
    memory = job.defaults.memory or default_memory()
    mounts = {"probe": kit.probe_folder(host.cache)}
    mounts |= layout.case_mounts(prepared) | layout.component_mounts(prepared.stack)
    if cupti := host.cupti(gpu) if gpu and "leak" in job.case.settings.measure else None:
        mounts["cupti"] = cupti.parent
    with host.engine.open(Sandbox(prepared.system, mounts, gpu, memory)) as channel:
        session, paths = Session(channel), channel.paths
        answer = session.ask(
            "enter",
            layout=layout.layout(prepared, paths, with_driver=bool(gpu)),
            case=layout.case_description(prepared, paths, gpu),
            limits={
                "timeout": job.case.settings.timeout,
                "memory": memory,
                "processes": MAX_PROCESSES,
                "output": MAX_OUTPUT,
                "allowed_errors": job.case.settings.allow_errors,
            },
            gpu=gpu and gpu.uuid,
            cupti=cupti and f"{paths['cupti']}/{cupti.name}",
        )
        yield OpenCell(prepared, session, paths, answer["steps"], answer["provided"])
