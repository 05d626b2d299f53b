"""Prepares what is mounted into every cell: the probe's folder, and a CUPTI that suits the driver."""

import compileall
import logging
import os
import shutil
import site
import subprocess
import sys
from glob import glob
from pathlib import Path

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.versions import numbers
from leakmatrix.probe import build
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.folders import link_or_copy, signature
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.target import any_system
from leakmatrix.stacks.wheels import Wheelhouse

HERE = Path(__file__).resolve().parent

log = logging.getLogger(__name__)


def probe_folder(cache: Cache) -> Path:
    sources = sorted([*HERE.glob("cell/*.py"), *HERE.glob("agent/**/*.py"), *HERE.glob("include/*")])

    def fill(folder: Path) -> None:
        for source in sources:
            (folder / source.relative_to(HERE)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / source.relative_to(HERE))
        compileall.compile_dir(folder, quiet=2)
        if (prebuilt := HERE / "prebuilt" / build.source_digest() / build.LIBRARY).exists():
            shutil.copy(prebuilt, folder)
            return
        try:
            build.build(folder)
        except (OSError, subprocess.SubprocessError) as error:
            detail = (getattr(error, "stderr", None) or b"").decode(errors="replace")[-300:] or error
            remedy = "Install gcc, or install leakmatrix from a wheel that was built with it."
            raise LeakmatrixError(f"The native probe cannot be compiled: {detail}", remedy) from None

    return cache.folder("probe", digest(build.source_digest(), [file.read_text() for file in sources]), fill)


def host_cupti(driver_cuda: str) -> Path | None:
    """Returns an installed CUPTI of the driver's major version. LEAKMATRIX_CUPTI names another."""
    if chosen := os.environ.get("LEAKMATRIX_CUPTI"):
        return Path(chosen) if os.path.isfile(chosen) else None
    toolkits = [os.environ.get("CUDA_HOME"), f"/usr/local/cuda-{driver_cuda}", "/usr/local/cuda*"]
    folders = [f"{root}/{below}" for root in toolkits if root for below in ("lib64", "extras/CUPTI/lib64")]
    folders += [f"{packages}/nvidia/*/lib" for packages in [*site.getsitepackages(), *sys.path] if packages]
    folders += ["/usr/lib/*-linux-gnu", "/usr/lib64"]
    name = f"libcupti.so.{numbers(driver_cuda)[0]}*"
    return next((Path(file) for folder in folders for file in sorted(glob(f"{folder}/{name}"))), None)


def fetch_cupti(cache: Cache, driver_cuda: str, machine: str, *, offline: bool) -> Path:
    """Fetches NVIDIA's wheel. It goes with the host, not with the matrix, so it is in no lock file."""
    major, minor = (*numbers(driver_cuda), 0)[:2]
    project = "nvidia-cuda-cupti" + (f"-cu{major}" if major < 13 else "")
    wanted = f"{project}>={major},<{major}.{minor + 1}"
    for from_cache in (True, offline):
        house = Wheelhouse(cache, Pins(cache, {}, offline=from_cache), any_system(machine))
        try:
            return next(house.unpack(house.resolve([wanted])[0]).glob("nvidia/*/lib/libcupti.so*"))
        except LeakmatrixError as error:
            problem = error
    raise problem


def cupti_file(cache: Cache, driver_cuda: str, *, offline: bool) -> Path | None:
    """Returns CUPTI, alone in a folder of the cache, or None where the gauges must do without it."""
    if os.environ.get("LEAKMATRIX_CUPTI") == "off":
        return None
    try:
        file = host_cupti(driver_cuda) or fetch_cupti(cache, driver_cuda, os.uname().machine, offline=offline)
    except LeakmatrixError as error:
        log.warning("Without CUPTI, CUDA calls are not counted. %s", error)
        return None
    name = f"cupti-{signature(file)}"
    return cache.folder("copies", name, lambda folder: link_or_copy(file, folder / file.name)) / file.name
