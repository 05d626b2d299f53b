"""Starts a job's cell, and builds its case there."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from leakmatrix.catalogue.library_objects import file_patterns
from leakmatrix.drivers.api import ReadyCase
from leakmatrix.engines.api import MAX_PROCESSES, Sandbox
from leakmatrix.engines.gpus import Gpu
from leakmatrix.execute import layout
from leakmatrix.execute.host import Host, Prepared, default_memory
from leakmatrix.measurements.registry import measurements_named
from leakmatrix.probe import kit
from leakmatrix.probe.cupti.choice import Cupti
from leakmatrix.probe.protocol import Enter, Limits
from leakmatrix.probe.session import Session

MAX_OUTPUT_BYTES = 256 << 20
"""A case that prints more than this is stuck in a loop of messages."""


@dataclass(frozen=True)
class OpenCell(ReadyCase):
    prepared: Prepared
    paths: Mapping[str, str]
    """Where the cell sees each mount."""
    provided: Mapping[str, list[str]]
    """The file names of each axis's libraries."""
    mounts: Mapping[str, Path]


@contextmanager
def open_cell(host: Host, prepared: Prepared, gpu: Gpu | None) -> Iterator[OpenCell]:
    settings = prepared.job.case.settings
    memory = prepared.job.defaults.memory or default_memory()
    mounts = {"probe": kit.probe_folder(host.cache)}
    mounts |= layout.case_mounts(prepared) | layout.component_mounts(prepared.stack)
    needs_cupti = any(each.counts_cuda_calls for each in measurements_named(settings.measure))
    chosen = host.cupti(gpu) if gpu and needs_cupti else Cupti()
    if cupti := chosen.file:
        mounts["cupti"] = cupti.parent
    with host.engine.open(Sandbox(prepared.system, mounts, gpu, memory)) as channel:
        session, paths = Session(channel), channel.paths
        request = Enter(
            layout=layout.layout(prepared, paths, with_driver=bool(gpu)),
            case=layout.case_description(prepared, paths, gpu),
            limits=Limits(
                timeout=settings.timeout,
                memory=memory,
                processes=MAX_PROCESSES,
                output=MAX_OUTPUT_BYTES,
                allowed_errors=settings.allow_errors,
            ),
            gpu=gpu.uuid if gpu else None,
            cupti=f"{paths['cupti']}/{cupti.name}" if cupti else None,
            cupti_error=chosen.error,
            object_libraries=file_patterns(),
        )
        tests = [test] if (test := prepared.job.case.test) else []
        entered = session.ask(request)
        yield OpenCell(
            session, settings, entered.has_steps, prepared, paths, entered.provided, mounts, tests=tests
        )
