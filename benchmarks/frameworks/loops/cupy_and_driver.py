"""Keeps an array in CuPy's pool, and beside the pool loses 4 KiB that it takes from the driver."""

import cupy

kept = []


def step(_):
    kept.append(cupy.empty(1 << 16, dtype=cupy.uint8))
    cupy.cuda.runtime.malloc(4096)
