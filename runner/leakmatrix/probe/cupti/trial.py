"""Tries a CUPTI in a child process, which subscribes as a case's process would, and may crash."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from leakmatrix.model.cupti import CRASHED, NOT_INITIALIZED, UNKNOWN
from leakmatrix.probe import build
from leakmatrix.probe.cell.counters import SharedCounters

_TIMEOUT_S = 60
"""CUDA starts within seconds, even on a host with many GPUs."""
_SUBSCRIBE = """
import ctypes, os
try:
    has_started = ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
except OSError:
    has_started = False
ctypes.CDLL(None).InitializeInjection()
os._exit(not has_started)
"""
"""It makes no context, so it disturbs no job on the GPU. A driver that starts has subscribed already."""


def subscribe(cupti: Path, probe_folder: Path, env: Mapping[str, str]) -> int | None:
    """Returns 0 or the error. Returns None if CUDA does not start here, though it may in a container."""
    with tempfile.TemporaryDirectory() as folder:
        counters = SharedCounters(f"{folder}/counters", 0)
        variables = {
            "LD_PRELOAD": f"./{build.LIBRARY}",  # It cannot quote, and the cache's path may have spaces.
            "CUDA_INJECTION64_PATH": str(probe_folder / build.LIBRARY),
            "LEAKMATRIX_COUNTERS": counters.path,
            "LEAKMATRIX_CUPTI": str(cupti),
        }
        process = subprocess.Popen(
            ["/bin/sh", "-c", 'ulimit -c 0; exec "$@"', "sh", sys.executable, "-IS", "-c", _SUBSCRIBE],
            env={**os.environ, **env, **variables},
            cwd=probe_folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            process.wait(_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            pass
        finally:
            process.kill()  # It is not awaited, since it may be stuck in the driver.
    if counters.inside_cupti():
        return CRASHED
    error = counters.cupti_error()
    if process.returncode == 0 or error not in (0, NOT_INITIALIZED, UNKNOWN):
        return error
    return None
