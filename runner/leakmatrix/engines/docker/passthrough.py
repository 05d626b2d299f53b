"""Lists the ways to give a container one GPU, best first."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from docker.types import DeviceRequest

from leakmatrix.engines.gpus import Gpu
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.folders import link_or_copy
from leakmatrix.stacks.target import host_arch

# Compute and video need these libraries of the driver. Its graphics libraries are large, and are left out.
_DRIVER_LIBRARY = re.compile(
    r"lib(cuda|nvcuvid|nvidia-(ml|ptxjitcompiler|fatbinaryloader|nvvm\d*|gpucomp|encode|opticalflow))\.so\b"
)


@dataclass(frozen=True)
class Access:
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings to add to the container's host configuration."""
    env: dict[str, str] = field(default_factory=dict)
    driver: Path | None = None
    """A folder to mount and to put on the library path."""


def ways(
    gpu: Gpu, info: dict[str, Any], cache: Cache, *, is_podman: bool = False
) -> dict[str, Callable[[], Access]]:
    """Docker's API does not tell whether the toolkit is installed, so the engine tries these in order."""
    toolkit = {
        "NVIDIA_VISIBLE_DEVICES": gpu.selector,
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility,video",
        "NVIDIA_DISABLE_REQUIRE": "true",
    }
    found: dict[str, Callable[[], Access]] = {}
    if info.get("CDISpecDirs") or is_podman:
        found["CDI"] = lambda: _cdi(gpu.selector)
        found["CDI by index"] = lambda: _cdi(str(gpu.index))
    if host_arch() == "jetson":
        found["the NVIDIA runtime"] = lambda: Access(
            {"runtime": "nvidia"}, toolkit | {"NVIDIA_VISIBLE_DEVICES": "all"}
        )
    request = DeviceRequest(device_ids=[gpu.selector], capabilities=[["gpu"]])
    found["the NVIDIA container toolkit"] = lambda: Access({"device_requests": [request]}, toolkit)
    found["device nodes"] = lambda: Access({"devices": _nodes(gpu)}, driver=driver_folder(cache))
    return found


def _cdi(name: str) -> Access:
    request = DeviceRequest(driver="cdi", device_ids=[f"nvidia.com/gpu={name}"])
    return Access({"device_requests": [request]})


def _nodes(gpu: Gpu) -> list[str]:
    if host_arch() == "jetson":  # Its driver needs many more nodes and libraries, which only NVIDIA lists.
        remedy = "Install nvidia-container-toolkit and set up its runtime or CDI, or use --engine local."
        raise LeakmatrixError("The daemon cannot give a container this Jetson's GPU", remedy)
    names = (f"nvidia{gpu.minor}", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "dxg")
    return [f"/dev/{name}" for name in names if os.path.exists(f"/dev/{name}")]


def driver_folder(cache: Cache) -> Path:
    """Returns a folder with only the driver's libraries. They are found beside the NVML that is loaded."""
    loaded = re.search(r"/.*/(?=libnvidia-ml\.so)", Path("/proc/self/maps").read_text())
    if not loaded:
        raise LeakmatrixError(
            "The NVIDIA driver's libraries were not found", "Install the container toolkit."
        )
    files = sorted(p for p in Path(loaded[0]).iterdir() if _DRIVER_LIBRARY.match(p.name) and p.exists())

    def fill(folder: Path) -> None:
        for file in files:
            real = file.resolve().name
            if not (folder / real).exists():
                link_or_copy(file, folder / real)
            if not (folder / file.name).exists():
                (folder / file.name).symlink_to(real)

    return cache.folder("copies", f"driver-{digest([file.resolve() for file in files])}", fill)
