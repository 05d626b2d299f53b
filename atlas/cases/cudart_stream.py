"""Creates a stream, an event and a buffer, fills the buffer on that stream, and destroys all three."""

from ctypes import c_size_t

from device import cudart
from life_cycle import loop, new

SIZE = c_size_t(1 << 16)


def create():
    return new(cudart.cudaStreamCreate), new(cudart.cudaEventCreate), new(cudart.cudaMalloc, SIZE)


def use(made):
    stream, event, memory = made
    cudart.cudaMemsetAsync(memory, 0, SIZE, stream)
    cudart.cudaEventRecord(event, stream)
    cudart.cudaEventSynchronize(event)


def destroy(made):
    stream, event, memory = made
    cudart.cudaFree(memory)
    cudart.cudaEventDestroy(event)
    cudart.cudaStreamDestroy(stream)


setup, step = loop(create, use, destroy)
