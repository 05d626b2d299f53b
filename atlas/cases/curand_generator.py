"""Creates a cuRAND generator, draws 1,024 numbers and destroys the generator."""

from ctypes import c_size_t

from device import wait, zeros
from life_cycle import Library, loop, new

N = 1024
PSEUDO_DEFAULT = 100

curand = Library("libcurand.so")
numbers = zeros(4 * N)


def create():
    return new(curand.curandCreateGenerator, PSEUDO_DEFAULT)


def use(generator):
    curand.curandGenerateUniform(generator, numbers, c_size_t(N))
    wait()


setup, step = loop(create, use, curand.curandDestroyGenerator)
