"""Keeps the driver initialised for a GPU between jobs.

The first process to call cuInit initialises it, and the last to end undoes that, even in persistence
mode. That takes a third of a short job's time. The process here calls cuInit and makes no context, so NVML
does not list it as a user of the GPU, and no round of a timing is disturbed.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from leakmatrix.engines.gpus import Gpu

_WAIT = "import ctypes, os; ctypes.CDLL('libcuda.so.1').cuInit(0); os.read(0, 1)"


@contextmanager
def driver_kept_loaded(gpu: Gpu) -> Iterator[None]:
    """The process ends with its input, and so with the runner. If it fails, jobs only start more slowly."""
    process = subprocess.Popen(
        [sys.executable, "-IS", "-c", _WAIT],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": gpu.selector},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield
    finally:
        assert process.stdin
        process.stdin.close()
        threading.Thread(target=process.wait, daemon=True).start()  # It may be stuck in the driver.
