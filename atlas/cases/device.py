"""GPU memory for the libraries to work on."""

from ctypes import c_size_t

from life_cycle import Library, new

cudart = Library("libcudart.so")
wait = cudart.cudaDeviceSynchronize


def zeros(size):
    memory = new(cudart.cudaMalloc, c_size_t(size))
    cudart.cudaMemset(memory, 0, c_size_t(size))
    return memory
