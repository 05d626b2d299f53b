"""Creates a cuBLAS handle, multiplies two matrices and destroys the handle."""

from ctypes import byref, c_float

from device import wait, zeros
from life_cycle import Library, loop, new

N = 64

cublas = Library("libcublas.so")
a, b, c = (zeros(4 * N * N) for _ in range(3))
one, zero = byref(c_float(1)), byref(c_float(0))


def create():
    return new(cublas.cublasCreate_v2)


def use(handle):
    cublas.cublasSgemm_v2(handle, 0, 0, N, N, N, one, a, N, b, N, zero, c, N)
    wait()


setup, step = loop(create, use, cublas.cublasDestroy_v2)
