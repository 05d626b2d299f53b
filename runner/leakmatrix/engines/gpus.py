"""Finds and watches the host's GPUs through NVML."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import pynvml

from leakmatrix.model.errors import LeakmatrixError, UsageError

_POWER_CAP = 0x4
_THROTTLES = {0x8: "a hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "a power brake"}
_MIN_CLOCK_FRACTION = 0.75
"""A busy GPU often reaches its power cap without slowing much, so only a lower clock counts as throttled."""
_CLOCK_POLL_S = 0.05  # It gives several readings even in a short timing round.

_handles: dict[str, Any] = {}
"""The handles from discovery, by UUID. Asking NVML for one later can fail when any other GPU is lost."""


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    model: str
    driver: str
    driver_cuda: str
    """The newest CUDA that the driver supports."""
    capability: str
    minor: int | None
    """The N of /dev/nvidiaN."""


def discover() -> tuple[list[Gpu], str]:
    """Returns the GPUs that work, and the reason if there are none."""
    try:
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        return [], f"This host has no usable NVIDIA GPU (NVML: {error})."
    gpus = []
    for index in range(count):
        with suppress(pynvml.NVMLError):
            gpus.append(_describe(index))
    return gpus, "" if gpus else "This host has an NVIDIA driver but no GPU that answers."


def _describe(index: int) -> Gpu:
    handle = pynvml.nvmlDeviceGetHandleByIndex(index)
    cuda, minor = pynvml.nvmlSystemGetCudaDriverVersion(), None
    with suppress(pynvml.NVMLError):
        minor = pynvml.nvmlDeviceGetMinorNumber(handle)
    uuid = pynvml.nvmlDeviceGetUUID(handle)
    _handles[uuid] = handle
    return Gpu(
        index=index,
        uuid=uuid,
        model=pynvml.nvmlDeviceGetName(handle),
        driver=pynvml.nvmlSystemGetDriverVersion(),
        driver_cuda=f"{cuda // 1000}.{cuda % 1000 // 10}",
        capability="{}.{}".format(*pynvml.nvmlDeviceGetCudaComputeCapability(handle)),
        minor=minor,
    )


def choose_gpus(option: str | None) -> tuple[list[Gpu], str]:
    """Returns the GPUs that --gpus or else CUDA_VISIBLE_DEVICES selects, and the reason if there are none."""
    gpus, why = discover()
    text = os.environ.get("CUDA_VISIBLE_DEVICES", "all") if option is None else option
    if text.strip().lower() == "all":
        return gpus, why
    chosen: list[Gpu] = []
    for word in filter(None, re.split(r"[,\s]+", text)):
        named = [g for g in gpus if word == str(g.index) or (word[:4] == "GPU-" and g.uuid.startswith(word))]
        if len(named) != 1:
            if option is None or word == "none":
                break  # As in CUDA, the list ends at the first entry that names no GPU.
            have = ", ".join(f"{gpu.index} ({gpu.model})" for gpu in gpus) or "none"
            raise UsageError(f"There is no GPU {word}", f"This host has: {have}.")
        chosen += named if named[0] not in chosen else []
    setting = "CUDA_VISIBLE_DEVICES" if option is None else "--gpus"
    return chosen, "" if chosen else why or f"{setting} selects no GPU."


def loss(gpu: Gpu) -> LeakmatrixError | None:
    """Returns an error if the GPU no longer answers."""
    try:
        pynvml.nvmlDeviceGetComputeMode(_handles[gpu.uuid])
    except pynvml.NVMLError_NotSupported:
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
    if not gpu:
        yield found
        return
    require_present(gpu)
    handle, finished = _handles[gpu.uuid], threading.Event()

    def check_for_other_processes() -> None:
        with suppress(pynvml.NVMLError):
            if pynvml.nvmlDeviceGetComputeRunningProcesses(handle):
                found.add("another process was on the GPU")

    def watch_clocks() -> None:
        with suppress(pynvml.NVMLError):
            while not finished.wait(_CLOCK_POLL_S):
                reasons = pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(handle)
                found.update(
                    f"the GPU was throttled by {why}" for bit, why in _THROTTLES.items() if reasons & bit
                )
                if reasons & _POWER_CAP:
                    top = pynvml.nvmlDeviceGetMaxClockInfo(handle, pynvml.NVML_CLOCK_SM)
                    if (
                        pynvml.nvmlDeviceGetClockInfo(handle, pynvml.NVML_CLOCK_SM)
                        < _MIN_CLOCK_FRACTION * top
                    ):
                        found.add("the GPU was throttled by its power cap")

    check_for_other_processes()
    watcher = threading.Thread(target=watch_clocks, daemon=True)
    watcher.start()
    try:
        yield found
    finally:
        finished.set()
        watcher.join()
    check_for_other_processes()
