"""Plays driver calls to the probe through fake_driver.c. It is imported by the watched process."""

import ctypes
import itertools
import os
import struct

OUT = object()
"""Stands for the argument through which a call returns its new handle."""

_cupti = ctypes.CDLL(os.environ["LEAKMATRIX_CUPTI"])
_cupti.cuInit(0)
_handles = itertools.count(1 << 40, 512)
context = 0


def new():
    return next(_handles)


def call(name, *arguments, gives=None, fails=0, during=lambda: None):
    """An argument is a number, OUT, or the bytes that it points to. Returns the handle that is made."""
    out = ctypes.c_uint64()
    kept = [out if a is OUT else ctypes.create_string_buffer(a) if type(a) is bytes else a for a in arguments]
    words = (ctypes.c_uint64 * len(kept))(*(a if type(a) is int else ctypes.addressof(a) for a in kept))
    _cupti.report(name.encode(), 0, words, 0, ctypes.c_uint64(context))
    during()
    out.value = 0 if fails else gives or new()
    _cupti.report(name.encode(), 1, words, fails, ctypes.c_uint64(context))
    return out.value


def is_watched(name):
    return bool(_cupti.report(name.encode(), 0, None, 0, ctypes.c_uint64(0)))


def begin_context(handle=None):
    handle = handle or new()
    _cupti.report_context(1, ctypes.c_uint64(handle))
    return handle


def end_context(handle):
    _cupti.report_context(2, ctypes.c_uint64(handle))


def use(handle):
    global context
    context = handle
    return handle


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def allocation(size, address):
    """Returns a CUDA_MEM_ALLOC_NODE_PARAMS."""
    return bytes(104) + words(size, address)


def node(kind, description):
    """Returns a CUgraphNodeParams."""
    return words(kind, 0) + description.ljust(240, b"\0")
