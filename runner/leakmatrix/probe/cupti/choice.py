"""Chooses the first CUPTI that can subscribe on a GPU."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from leakmatrix.model.cupti import NOT_AVAILABLE, TRANSIENT_ERRORS
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.probe import kit
from leakmatrix.probe.cupti import files, trial
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.folders import link_or_copy, signature

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")

log = logging.getLogger(__name__)


class Device(Protocol):
    @property
    def model(self) -> str: ...
    @property
    def driver(self) -> str: ...
    @property
    def driver_cuda(self) -> str: ...
    @property
    def capability(self) -> str: ...


@dataclass(frozen=True)
class Cupti:
    file: Path | None = None
    """It is alone in a folder of the cache. Without one, the gauges must do."""
    source: Path | None = None
    """The library that `file` is a copy of, or that gave the error."""
    error: int = 0
    """A code of model/cupti.py. It is 0 if CUPTI works, or was turned off."""
    has_subscribed: bool = False


def choose(cache: Cache, gpu: Device, env: Mapping[str, str], *, offline: bool, again: bool = False) -> Cupti:
    """`env` selects the GPU. With `again`, no answer of an earlier trial is used."""
    if os.environ.get("LEAKMATRIX_CUPTI") == "off":
        return Cupti()
    first_failure = None
    for source in _candidates(cache, gpu, offline):
        file = _copy(cache, source)
        key = _trial_key(gpu, source)
        if (error := None if again else cache.note(key)) is None:
            error = trial.subscribe(file, kit.probe_folder(cache), env)
            cache.remember(key, None if error in TRANSIENT_ERRORS else error)
        if not error:
            return Cupti(file, source, has_subscribed=error == 0)
        log.debug("%s cannot subscribe: error %s", source, error)
        first_failure = first_failure or Cupti(None, source, error)
    return first_failure or Cupti(error=NOT_AVAILABLE)


def _candidates(cache: Cache, gpu: Device, offline: bool) -> Iterator[Path]:
    """The wheel is fetched only if no installed copy of the right major version works."""
    if chosen := os.environ.get("LEAKMATRIX_CUPTI"):
        yield from [Path(chosen).absolute()] if os.path.isfile(chosen) else []
        return
    cuda = files.wanted_version(gpu.driver_cuda, gpu.capability)
    yield from files.installed(cuda)
    try:
        yield files.fetch(cache, cuda, os.uname().machine, offline=offline)
    except LeakmatrixError as error:
        log.log(logging.INFO if offline else logging.WARNING, "CUPTI's wheel is not available. %s", error)
    yield from files.installed(files.previous_major(cuda))


def _copy(cache: Cache, file: Path) -> Path:
    name = f"cupti-{signature(file)}"
    return cache.folder("copies", name, lambda folder: link_or_copy(file, folder / file.name)) / file.name


def _trial_key(gpu: Device, file: Path) -> str:
    """An answer holds until the next boot, at which the driver's settings may change."""
    boot = ""
    with suppress(OSError):
        boot = _BOOT_ID.read_text()
    user = os.geteuid(), sorted(os.getgroups())
    return f"cupti {digest(gpu.driver, gpu.model, user, signature(file), boot)}"
