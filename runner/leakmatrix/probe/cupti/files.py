"""Finds installed copies of CUPTI, and fetches NVIDIA's wheel."""

import os
import re
import site
import sys
from glob import glob
from pathlib import Path

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.versions import numbers
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.target import any_system
from leakmatrix.stacks.wheels import Wheelhouse

_TOOLKITS = "/usr/local/cuda*"
_SYSTEM_FOLDERS = ("/usr/lib/*-linux-gnu", "/usr/lib64")
_OLDEST_GPU_OF_CUDA_13, _LAST_CUDA_12 = (7, 5), "12.9"
"""Driver 580 reports CUDA 13.0 on Maxwell, Pascal and Volta too, which that toolkit no longer supports."""


def wanted_version(driver_cuda: str, capability: str) -> str:
    """Returns the newest CUDA that supports both the driver and the GPU."""
    is_dropped = numbers(capability) < _OLDEST_GPU_OF_CUDA_13 and numbers(driver_cuda) >= (13,)
    return _LAST_CUDA_12 if is_dropped else driver_cuda


def previous_major(cuda: str) -> str:
    """Returns a version beyond every release of the major version before this one."""
    return f"{numbers(cuda)[0] - 1}.99"


def installed(cuda: str) -> list[Path]:
    """Returns the host's copies of this CUDA's major version, the likeliest to work first.

    That is the newest which is no newer than this CUDA. An older one may not know the GPU or the driver's
    latest calls, and a newer one may need a newer driver.
    """
    wanted = (*numbers(cuda), 0)[:2]
    toolkits = [root for root in (os.environ.get("CUDA_HOME"), _TOOLKITS) if root]
    folders = [f"{root}/{below}lib*" for root in toolkits for below in ("", "extras/CUPTI/")]
    folders += [f"{packages}/nvidia/*/lib" for packages in [*site.getsitepackages(), *sys.path] if packages]
    pattern = f"libcupti.so.{wanted[0]}*"
    found = (Path(f) for folder in [*folders, *_SYSTEM_FOLDERS] for f in sorted(glob(f"{folder}/{pattern}")))
    by_target: dict[Path, Path] = {}
    for file in found:
        if file.is_file():
            by_target.setdefault(file.resolve(), file)

    def rank(file: Path) -> tuple[int, int]:
        minor = _minor_version(file, wanted[0])
        if minor is None:
            return 1, 0
        return (0 if minor == wanted[1] else 2 if minor < wanted[1] else 3), abs(minor - wanted[1])

    return sorted(by_target.values(), key=rank)


def _minor_version(file: Path, major: int) -> int | None:
    """Reads it from the name of the file, of its toolkit's folder or of its wheel."""
    wheels = file.parent.glob("../../../nvidia_cuda_cupti*.dist-info")
    for name in (file.name, str(file.resolve()), *(wheel.name for wheel in wheels)):
        if found := re.search(rf"(?:\.so\.|cuda-|cupti\w*-){major}\.(\d+)", name):
            return int(found[1])
    return None


def fetch(cache: Cache, cuda: str, machine: str, *, offline: bool) -> Path:
    """Fetches NVIDIA's wheel. It goes with the host, not with the matrix, so it is in no lock file."""
    major, minor = (*numbers(cuda), 0)[:2]
    project = "nvidia-cuda-cupti" + (f"-cu{major}" if major < 13 else "")
    wanted = f"{project}>={major},<{major}.{minor + 1}"
    for from_cache in (True, offline):
        house = Wheelhouse(cache, Pins(cache, {}, offline=from_cache), any_system(machine))
        try:
            return next(house.unpack(house.resolve([wanted])[0]).glob("nvidia/*/lib/libcupti.so*"))
        except LeakmatrixError as error:
            problem = error
    raise problem
