"""Fills a buffer from Arrow's pool. With KEEP, it keeps each one."""

import ctypes
import os

import pyarrow

KEEP, kept = "KEEP" in os.environ, []


def step(_):
    buffer = pyarrow.allocate_buffer(16384)
    ctypes.memset(buffer.address, 1, buffer.size)
    if KEEP:
        kept.append(buffer)
