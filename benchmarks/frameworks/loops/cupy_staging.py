"""Copies results to arrays in CuPy's pinned pool. With KEEP, it keeps each one, of 32 KiB."""

import os

import cupy
import cupyx

KEEP, copies = "KEEP" in os.environ, []


def setup():
    return cupy.ones(8192, dtype=cupy.float32)


def step(x):
    copy = cupyx.empty_like_pinned(x)
    x.get(out=copy)
    if KEEP:
        copies.append(copy)
