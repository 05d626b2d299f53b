"""Creates a cuBLASLt handle and its descriptors, multiplies two matrices and destroys them all."""

from ctypes import byref, c_float, c_int64, c_size_t

from device import wait, zeros
from life_cycle import Library, loop, new

N = 64
COMPUTE_32F, REAL_32F = 68, 0

lt = Library("libcublasLt.so")
a, b, c = (zeros(4 * N * N) for _ in range(3))
one, zero = byref(c_float(1)), byref(c_float(0))


def create():
    operation = new(lt.cublasLtMatmulDescCreate, COMPUTE_32F, REAL_32F)
    layout = new(lt.cublasLtMatrixLayoutCreate, REAL_32F, c_int64(N), c_int64(N), c_int64(N))
    return new(lt.cublasLtCreate), operation, layout


def use(made):
    handle, operation, layout = made
    matrices = a, layout, b, layout, zero, c, layout, c, layout
    lt.cublasLtMatmul(handle, operation, one, *matrices, None, None, c_size_t(0), None)
    wait()


def destroy(made):
    handle, operation, layout = made
    lt.cublasLtMatrixLayoutDestroy(layout)
    lt.cublasLtMatmulDescDestroy(operation)
    lt.cublasLtDestroy(handle)


setup, step = loop(create, use, destroy)
