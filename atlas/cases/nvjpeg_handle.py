"""Creates an nvJPEG handle and its state, decodes a picture and destroys both."""

from ctypes import byref, c_size_t, c_void_p

from device import wait, zeros
from life_cycle import Library, loop, new
from picture import JPEG, SIDE

INTERLEAVED_RGB = 5

nvjpeg = Library("libnvjpeg.so")
# An nvjpegImage_t has four channels' addresses, and then their pitches.
image = (c_size_t * 8)(zeros(3 * SIDE * SIDE).value, 0, 0, 0, 3 * SIDE)


def create():
    handle, state = new(nvjpeg.nvjpegCreateSimple), c_void_p()
    nvjpeg.nvjpegJpegStateCreate(handle, byref(state))
    return handle, state


def use(made):
    nvjpeg.nvjpegDecode(*made, JPEG, c_size_t(len(JPEG)), INTERLEAVED_RGB, image, None)
    wait()


def destroy(made):
    handle, state = made
    nvjpeg.nvjpegJpegStateDestroy(state)
    nvjpeg.nvjpegDestroy(handle)


setup, step = loop(create, use, destroy)
