"""Creates a cuFFT plan, transforms 256 numbers and destroys the plan."""

from ctypes import byref, c_int

from device import wait, zeros
from life_cycle import Library, loop

N = 256
COMPLEX_TO_COMPLEX, FORWARD = 0x29, -1

cufft = Library("libcufft.so")
signal = zeros(8 * N)


def create():
    plan = c_int()
    cufft.cufftPlan1d(byref(plan), N, COMPLEX_TO_COMPLEX, 1)
    return plan


def use(plan):
    cufft.cufftExecC2C(plan, signal, signal, FORWARD)
    wait()


setup, step = loop(create, use, cufft.cufftDestroy)
