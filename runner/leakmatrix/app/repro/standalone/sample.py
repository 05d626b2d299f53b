"""Asks run.py for a sample, from inside a Python process. include/sample.h does the same for C."""

import ctypes
import gc
import importlib
import json
import os
from socket import AF_UNIX, socket
from typing import Any

# The bundle has these two beside this file. `pools` reads each framework's own counters.
collector = importlib.import_module("leakmatrix_collector")
pools = importlib.import_module("leakmatrix_pools")

ADDRESS = os.path.join(os.environ.get("REPRO_FOLDER", ""), "socket")

libc = ctypes.CDLL(None)
mallinfo = getattr(libc, "mallinfo2", None) or libc.mallinfo


class HeapInfo(ctypes.Structure):
    _fields_ = [("field", (ctypes.c_size_t if hasattr(libc, "mallinfo2") else ctypes.c_uint) * 10)]


mallinfo.restype = HeapInfo


def driver() -> Any:
    """Returns the CUDA driver, if the case has loaded it."""
    try:
        return ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return None


def device_bytes(cuda: Any) -> int:
    """Returns the bytes in use on the whole GPU.

    That needs a context, so the primary one serves if the case has none.
    """
    context, free, total = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    if not cuda or cuda.cuCtxGetCurrent(ctypes.byref(context)):
        return 0
    if not context.value and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0):
        return 0
    cuda.cuCtxPushCurrent_v2(context)
    cuda.cuCtxSynchronize()
    cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
    return total.value - free.value


def own_gauges() -> "dict[str, int]":
    """Returns the gauges that cannot be read from outside the process."""
    if collector.is_collecting():
        gc.collect()
    cuda = driver()
    gauges = {"device": device_bytes(cuda)} if cuda else {}
    for pool in pools.read():
        name = f"{pool['name']} {pool['resource']}"
        if pool.get("live") is not None:
            gauges[name] = pool["live"]
        if pool.get("reserved") is not None:
            gauges[f"{name} idle"] = pool["reserved"] - (pool.get("live") or 0)
    heap = mallinfo().field
    return dict(gauges, malloc=heap[4] + heap[7])  # hblkhd and uordblks


def ask_for_sample(**position: int) -> None:
    """Sends this process's own gauges, and waits until run.py has read the others."""
    line = json.dumps(dict(own_gauges(), **position)) + "\n"
    with socket(AF_UNIX) as connection:
        connection.settimeout(None)
        connection.connect(ADDRESS)
        connection.sendall(line.encode())
        connection.recv(1)
