"""Loops a Python case's step() and prints what grows. include/driver.c does the same for C.

Usage: python3 loop.py CASE.py ITERATIONS
"""

import ctypes
import gc
import importlib.util
import inspect
import os
import sys
from typing import Any

NAMES = ("heap", "resident", "device", "fd", "thread")
ROWS = 10
"""This many samples show whether the growth is steady, and fit on one screen."""

# The bundle has these two beside this file, so that it drives a case as the probe does.
collector = importlib.import_module("leakmatrix_collector")
events = importlib.import_module("leakmatrix_awaiting").EventLoop()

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


def sample(cuda: Any) -> "list[int]":
    device = device_bytes(cuda)
    if collector.is_collecting():
        gc.collect()
    heap = mallinfo().field
    with open("/proc/self/statm") as file:
        resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    counts = [len(os.listdir(f"/proc/self/{name}")) for name in ("fd", "task")]
    return [heap[4] + heap[7], resident, device, *counts]  # hblkhd and uordblks


def completed(result: Any) -> Any:
    """Returns the result of a plain call as it is, and awaits that of an asynchronous one."""
    return events.run(result) if inspect.isawaitable(result) else result


def main(path: str, iterations: int) -> None:
    sys.argv, sys.path[0] = [path], os.path.dirname(path)
    case = load(path)
    state = completed(case.setup()) if hasattr(case, "setup") else None
    stride = -(-iterations // ROWS)
    for _ in range(2 * stride):  # warm-up
        completed(case.step(state))
    cuda = driver()
    print("Growth after warm-up; memory in bytes")
    print("iteration", *(f"{name:>14}" for name in NAMES), flush=True)
    sample(cuda)
    first = sample(cuda)
    for row in range(1, ROWS + 1):
        for _ in range(stride):
            completed(case.step(state))
        growth = [now - then for now, then in zip(sample(cuda), first)]  # noqa: B905
        print(f"{row * stride:9}", *(f"{amount:14}" for amount in growth), flush=True)
    for index, name in enumerate(NAMES):
        print(f"{name}: {growth[index] / (ROWS * stride):+.2f} per iteration", flush=True)
    if hasattr(case, "teardown"):
        completed(case.teardown(state))
    events.close()


def load(path: str) -> Any:
    spec = importlib.util.spec_from_file_location("case", path)
    assert spec and spec.loader
    case = sys.modules["case"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(case)
    return case


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
