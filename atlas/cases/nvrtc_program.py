"""Creates an NVRTC program, compiles its one-line kernel and destroys it."""

from ctypes import byref

from life_cycle import Library, loop, new

KERNEL = b'extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }'

nvrtc = Library("libnvrtc.so")


def create():
    return new(nvrtc.nvrtcCreateProgram, KERNEL, b"twice.cu", 0, None, None)


def use(program):
    nvrtc.nvrtcCompileProgram(program, 0, None)


def destroy(program):
    nvrtc.nvrtcDestroyProgram(byref(program))


setup, step = loop(create, use, destroy)
