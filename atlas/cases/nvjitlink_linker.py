"""Creates an nvJitLink linker, links an empty kernel from PTX and destroys the linker."""

import os
from ctypes import byref, c_char_p, c_size_t

from life_cycle import Library, loop, new

PTX = b".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry nothing() { ret; }\n\0"
INPUT_PTX = 2
OPTIONS = (c_char_p * 1)(b"-arch=sm_80")

library = Library("libnvJitLink.so")
major = os.environ["LEAKMATRIX_VERSION_CUDA"].split(".")[0]
create_linker, add_data, complete, destroy_linker = (
    library[f"__nvJitLink{name}_{major}_0"] for name in ("Create", "AddData", "Complete", "Destroy")
)


def create():
    return new(create_linker, len(OPTIONS), OPTIONS)


def use(linker):
    add_data(linker, INPUT_PTX, PTX, c_size_t(len(PTX)), b"nothing.ptx")
    complete(linker)


def destroy(linker):
    destroy_linker(byref(linker))


setup, step = loop(create, use, destroy)
