"""The checks of `doctor`. A warning limits what can be measured, and a problem stops a run."""

import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from leakmatrix.app.advisories import installed
from leakmatrix.cli import options
from leakmatrix.decide.advisories import warnings_for
from leakmatrix.engines.api import cell_environment
from leakmatrix.engines.gpus import Gpu, choose_gpus
from leakmatrix.execute.host import static_skip_reason
from leakmatrix.model.cupti import cupti_failure
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.redact import redact
from leakmatrix.model.units import size
from leakmatrix.plan.jobs import make_plan
from leakmatrix.probe import kit
from leakmatrix.probe.cupti.choice import choose
from leakmatrix.spec.reader import read_matrix
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.environments import active_python, describe_environment

_MIN_FREE_BYTES = 10 << 30
"""One unpacked TensorRT takes about half of this."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""
    exit_code: int = 0


class _LimitationError(LeakmatrixError):
    """Some jobs cannot run on this host; others can."""

    exit_code = 0


def run_checks(file: Path, engine: str) -> list[Check]:
    cache = Cache()
    gpus, no_gpu = choose_gpus(None)
    checks: dict[str, Callable[[], str]] = {
        "python": _python,
        "cache": lambda: _cache(cache),
        "probe": lambda: f"Built in {kit.probe_folder(cache)}",
        "compiler": _compiler,
        "gpu": lambda: _gpus(gpus, no_gpu),
        "cupti": lambda: _cupti(gpus, cache),
        "docker": lambda: _docker(engine, gpus, cache),
        "matrix": lambda: _matrix(file, gpus, no_gpu, engine),
    }
    return [*(_check(name, check) for name, check in checks.items()), *_advisories()]


def _advisories() -> list[Check]:
    """Returns a warning for each advisory that applies to the active environment or to the system."""
    try:
        environment = describe_environment(active_python(), is_active=True)
    except LeakmatrixError as error:
        return [Check("advisory", "warning", redact(error.message), redact(error.remedy))]
    found = [Check("advisory", "warning", line) for line in warnings_for(installed(environment))]
    return found or [Check("advisory", "ok", f"None is known for what {environment.python} has installed")]


def _check(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", redact(check()))
    except OSError as error:
        remedy = "Check the path, your rights and the free space; LEAKMATRIX_CACHE moves the cache."
        problem = LeakmatrixError(str(error), remedy)
    except LeakmatrixError as error:
        problem = error
    status: Literal["warning", "problem"] = "problem" if problem.exit_code else "warning"
    return Check(name, status, redact(problem.message), redact(problem.remedy), problem.exit_code)


def _python() -> str:
    if platform.system() != "Linux":
        raise LeakmatrixError(f"The probe needs Linux, not {platform.system()}", "Use a Linux host or WSL 2.")
    return f"Python {platform.python_version()} on Linux, {platform.machine()}"


def _cache(cache: Cache) -> str:
    cache.root.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=cache.root).close()
    free = shutil.disk_usage(cache.root).free
    if free < _MIN_FREE_BYTES:
        raise _LimitationError(
            f"{cache.root} has {size(free)} free, and one TensorRT takes several GiB",
            "Run `leakmatrix prune`, or set LEAKMATRIX_CACHE to a larger disk.",
        )
    return f"{cache.root}, {size(free)} free"


def _compiler() -> str:
    tools = {name: shutil.which(name) for name in ("g++", "cmake")}
    if missing := " and ".join(name for name, path in tools.items() if not path):
        kind = "CMake" if tools["g++"] else "C++"
        raise _LimitationError(
            f"Without {missing}, the local engine cannot build {kind} cases",
            f"Install {missing}, or use Docker.",
        )
    return ", ".join(filter(None, tools.values()))


def _gpus(gpus: Sequence[Gpu], no_gpu: str) -> str:
    if not gpus:
        remedy = (
            "Cases with `gpu: false` still run. For the others, check nvidia-smi and CUDA_VISIBLE_DEVICES."
        )
        raise _LimitationError(no_gpu, remedy)
    listed = ", ".join(f"{gpu.index}: {gpu.model} (capability {gpu.capability})" for gpu in gpus)
    return f"{listed}; driver {gpus[0].driver}, for CUDA up to {gpus[0].driver_cuda}"


def _cupti(gpus: Sequence[Gpu], cache: Cache) -> str:
    one_of_each = {gpu.model: gpu for gpu in reversed(gpus)}
    return "; ".join(_subscribe(gpu, cache) for gpu in one_of_each.values()) or "Not needed without a GPU"


def _subscribe(gpu: Gpu, cache: Cache) -> str:
    found = choose(cache, gpu, cell_environment(gpu), offline=True, again=True)
    if found.has_subscribed:
        return f"{found.source} subscribes on the {gpu.model}"
    if found.file:
        raise _LimitationError(
            f"{found.source} could not be tried, because CUDA does not start on this host",
            "Check that libcuda.so.1 is installed. A cell that can start CUDA will still use this CUPTI.",
        )
    chosen = os.environ.get("LEAKMATRIX_CUPTI")
    if found.source:
        failure = cupti_failure(found.error)
        wheel = "" if chosen else " A run also tries NVIDIA's wheel, which it may download."
        raise _LimitationError(
            f"{found.source} on the {gpu.model}: {failure.message}", failure.remedy + wheel
        )
    if chosen:
        raise _LimitationError(
            f"LEAKMATRIX_CUPTI is {chosen}, so CUDA calls are not counted and small leaks can be missed",
            "Unset it, or point it at a libcupti.so.",
        )
    raise _LimitationError(
        f"There is no CUPTI for the {gpu.model} and CUDA {gpu.driver_cuda} here yet",
        "The first run downloads it. On a host with no network, use `leakmatrix fetch`.",
    )


def _docker(engine: str, gpus: Sequence[Gpu], cache: Cache) -> str:
    if engine == "local":
        return "Not needed by the local engine"
    from leakmatrix.engines.docker import daemon, passthrough  # The Docker SDK is slow to import.

    try:
        with daemon.reaching("describe itself"):
            info = daemon.connect().info()
    except LeakmatrixError as error:
        if engine == "docker":
            raise
        raise _LimitationError(f"{error.message}, so cells run as plain processes", error.remedy) from None
    detail = f"Docker Engine {info.get('ServerVersion')}"
    if not gpus:
        return detail
    ways = ", ".join(passthrough.ways(gpus[0], info, cache))
    return f"{detail}; a container gets its GPU through the first that works of: {ways}"


def _matrix(file: Path, gpus: Sequence[Gpu], no_gpu: str, engine: str) -> str:
    if file == options.MATRIX and not file.exists():
        raise _LimitationError(f"There is no {file} here", "Start one with `leakmatrix init`, or pass -f.")
    jobs = make_plan(read_matrix(file)).jobs
    runnable = sum(not static_skip_reason(job, gpus, no_gpu, engine) for job in jobs)
    detail = f"{file}: {runnable} of {len(jobs)} jobs can run here"
    if not runnable:
        raise _LimitationError(detail, "`leakmatrix plan` gives the reason for each.")
    return detail
