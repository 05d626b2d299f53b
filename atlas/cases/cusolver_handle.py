"""Creates a cuSOLVER handle, factorises a matrix and destroys the handle."""

from device import wait, zeros
from life_cycle import Library, loop, new

N = 64

cusolver = Library("libcusolver.so")
matrix, workspace, pivots, info = zeros(4 * N * N), zeros(16 << 20), zeros(4 * N), zeros(4)


def create():
    return new(cusolver.cusolverDnCreate)


def use(handle):
    cusolver.cusolverDnSgetrf(handle, N, N, matrix, N, workspace, pivots, info)
    wait()


setup, step = loop(create, use, cusolver.cusolverDnDestroy)
