"""Creates an nvJitLink linker, links an empty kernel from PTX and destroys the linker."""

import os
from ctypes import byref, c_char_p, c_size_t, c_void_p

from life_cycle import Library, loop

PTX = b".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry nothing() { ret; }\n\0"
INPUT_PTX = 2
OPTIONS = (c_char_p * 1)(b"-arch=sm_80")

library = Library("libnvJitLink.so")
major = os.environ["LEAKMATRIX_VERSION_CUDA"].split(".")[0]
nvJitLinkCreate, nvJitLinkAddData, nvJitLinkComplete, nvJitLinkGetErrorLogSize, nvJitLinkDestroy = (
    library[f"__nvJitLink{name}_{major}_0"]
    for name in ("Create", "AddData", "Complete", "GetErrorLogSize", "Destroy")
)


def create():
    linker = c_void_p()
    nvJitLinkCreate(byref(linker), len(OPTIONS), OPTIONS)
    return linker


def use(linker):
    if os.environ.get("CONTROL") != "kept":  # A linker links only once.
        nvJitLinkAddData(linker, INPUT_PTX, PTX, c_size_t(len(PTX)), b"nothing.ptx")
        nvJitLinkComplete(linker)
    nvJitLinkGetErrorLogSize(linker, byref(c_size_t()))


def destroy(linker):
    nvJitLinkDestroy(byref(linker))


setup, step = loop(create, use, destroy)
