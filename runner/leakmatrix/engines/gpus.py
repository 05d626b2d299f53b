"""Finds and watches the host's GPUs through NVML, or through the CUDA driver where that is all it has."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pynvml

from leakmatrix.engines.cuda_devices import cuda_devices, cuda_version
from leakmatrix.engines.gpu_activity import POLL_S, Processes, ThrottleWatch, others_have_worked, reading
from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.versions import numbers
from leakmatrix.stacks.target import l4t_release

_MIN_BARE_UUID_LENGTH = 8  # A shorter word without `GPU-` could be meant as an index.

_handles: dict[str, Any] = {}
"""NVML's handles from discovery, by UUID. Asking for one later can fail when any other GPU is lost."""


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    """As NVML spells it: with `GPU-` in front, but bare on a Jetson before Thor."""
    model: str
    driver: str
    """Its version. Where NVML gives none, it is "L4T 35.4.1" on a Jetson, and else "unknown"."""
    driver_cuda: str
    """The newest CUDA that the driver supports."""
    capability: str
    minor: int | None
    """The N of /dev/nvidiaN."""

    @property
    def selector(self) -> str:
        """Names the GPU to CUDA and to the container toolkit. CUDA would read a bare UUID as a number."""
        return self.uuid if self.uuid.startswith("GPU-") else str(self.index)


def discover() -> tuple[list[Gpu], str]:
    """Returns the GPUs that work, and the reason if there are none."""
    try:
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        gpus = _from_cuda()
        return gpus, "" if gpus else f"This host has no usable NVIDIA GPU (NVML: {error})."
    gpus = []
    for index in range(count):
        try:
            gpus.append(_from_nvml(index))
        except (pynvml.NVMLError_NotSupported, pynvml.NVMLError_FunctionNotFound):
            gpus += [gpu for gpu in _from_cuda() if gpu.index == index]
        except pynvml.NVMLError:
            continue
    return gpus, "" if gpus else "This host has an NVIDIA driver but no GPU that answers."


def _from_nvml(index: int) -> Gpu:
    handle = pynvml.nvmlDeviceGetHandleByIndex(index)
    uuid = pynvml.nvmlDeviceGetUUID(handle)
    _handles[uuid] = handle
    return Gpu(
        index=index,
        uuid=uuid,
        model=pynvml.nvmlDeviceGetName(handle),
        driver=_driver_version(),
        driver_cuda=cuda_version(pynvml.nvmlSystemGetCudaDriverVersion()),
        capability="{}.{}".format(*pynvml.nvmlDeviceGetCudaComputeCapability(handle)),
        minor=reading(pynvml.nvmlDeviceGetMinorNumber, handle),
    )


def _from_cuda() -> list[Gpu]:
    return [Gpu(**device, driver=_driver_version(), minor=None) for device in cuda_devices()]


def _driver_version() -> str:
    """JetPack 6.0 answers "N/A"."""
    version: str = reading(pynvml.nvmlSystemGetDriverVersion) or ""
    if numbers(version):
        return version
    return f"L4T {release}" if (release := l4t_release()) else "unknown"


def _is_named(gpu: Gpu, word: str) -> bool:
    """A word is an index, or the start of a UUID."""
    is_uuid = word.startswith("GPU-") or len(word) >= _MIN_BARE_UUID_LENGTH
    starts_uuid = gpu.uuid.removeprefix("GPU-").startswith(word.removeprefix("GPU-"))
    return word == str(gpu.index) or (is_uuid and starts_uuid)


def choose_gpus(option: str | None) -> tuple[list[Gpu], str]:
    """Returns the GPUs that --gpus or else CUDA_VISIBLE_DEVICES selects, and the reason if there are none."""
    gpus, why = discover()
    text = os.environ.get("CUDA_VISIBLE_DEVICES", "all") if option is None else option
    if text.strip().lower() == "all":
        return gpus, why
    chosen: list[Gpu] = []
    for word in filter(None, re.split(r"[,\s]+", text)):
        named = [gpu for gpu in gpus if _is_named(gpu, word)]
        if len(named) != 1:
            if option is None or word == "none":
                break  # As in CUDA, the list ends at the first entry that names no GPU.
            have = ", ".join(f"{gpu.index} ({gpu.model})" for gpu in gpus) or "none"
            raise UsageError(f"There is no GPU {word}", f"This host has: {have}.")
        chosen += named if named[0] not in chosen else []
    setting = "CUDA_VISIBLE_DEVICES" if option is None else "--gpus"
    return chosen, "" if chosen else why or f"{setting} selects no GPU."


def loss(gpu: Gpu) -> LeakmatrixError | None:
    """Returns an error if the GPU no longer answers. Without NVML, that cannot be told."""
    if gpu.uuid not in _handles:
        return None
    try:
        pynvml.nvmlDeviceGetComputeMode(_handles[gpu.uuid])
    except (pynvml.NVMLError_NotSupported, pynvml.NVMLError_FunctionNotFound):
        pass
    except pynvml.NVMLError as error:
        remedy = "Check nvidia-smi and the kernel log, then finish the run with --resume."
        return LeakmatrixError(f"GPU {gpu.index} ({gpu.model}) no longer answers: {error}", remedy)
    return None


def require_present(gpu: Gpu) -> None:
    if error := loss(gpu):
        raise error


@contextmanager
def disturbances(gpu: Gpu | None) -> Iterator[set[str]]:
    """Collects the events that would distort a timing. The caller must have the GPU to itself."""
    found: set[str] = set()
    if not gpu or gpu.uuid not in _handles:
        yield found
        return
    require_present(gpu)
    handle, finished = _handles[gpu.uuid], threading.Event()
    before, throttles = Processes.on(handle), ThrottleWatch(handle)

    def watch_clocks() -> None:
        while not finished.wait(POLL_S):
            throttles.poll()

    watcher = threading.Thread(target=watch_clocks, daemon=True)
    watcher.start()
    try:
        yield found
    finally:
        finished.set()
        watcher.join()
    found.update(f"the GPU was throttled by {cause}" for cause in throttles.causes)
    if others_have_worked(handle, before):
        found.add("another process was on the GPU")
