"""Takes FFTs of eight lengths, and caches windows. With KEEP, the cache's key is new each time."""

import os
from itertools import count

import cupy

KEEP, windows = "KEEP" in os.environ, {}


def setup():
    return count()


def step(steps):
    number = next(steps)
    length = 1024 * (1 + number % 8)
    key = number if KEEP else length
    if key not in windows:
        windows[key] = cupy.ones(length, dtype=cupy.float32)
    cupy.fft.rfft(windows[key])
