"""A step fills 64 MiB of GPU memory as many times as the first number of the version of `work` says."""

import os
from ctypes import c_size_t, c_uint64

from allocators import ALLOCATORS, cu

SIZE = 64 << 20
FILLS = int(os.environ["LEAKMATRIX_VERSION_WORK"].split(".")[0])


def setup():
    return c_uint64(ALLOCATORS["device"].make(SIZE))


def step(buffer):
    for _ in range(FILLS):
        cu("cuMemsetD32_v2", buffer, 1, c_size_t(SIZE // 4))
