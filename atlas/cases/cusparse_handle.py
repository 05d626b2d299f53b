"""Creates a cuSPARSE handle and two vectors, gathers one from the other and destroys them all."""

from ctypes import c_int64

from device import wait, zeros
from life_cycle import Library, loop, new

N = 64
INDEX_32I, BASE_ZERO, REAL_32F = 2, 0, 0

cusparse = Library("libcusparse.so")
indexes, values, numbers = zeros(4), zeros(4), zeros(4 * N)


def create():
    types = INDEX_32I, BASE_ZERO, REAL_32F
    sparse = new(cusparse.cusparseCreateSpVec, c_int64(N), c_int64(1), indexes, values, *types)
    dense = new(cusparse.cusparseCreateDnVec, c_int64(N), numbers, REAL_32F)
    return new(cusparse.cusparseCreate), dense, sparse


def use(made):
    cusparse.cusparseGather(*made)
    wait()


def destroy(made):
    handle, dense, sparse = made
    cusparse.cusparseDestroySpVec(sparse)
    cusparse.cusparseDestroyDnVec(dense)
    cusparse.cusparseDestroy(handle)


setup, step = loop(create, use, destroy)
