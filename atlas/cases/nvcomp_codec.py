"""Creates an nvCOMP codec, decodes 8 MiB of LZ4 and destroys the codec."""

import numpy
from life_cycle import loop
from nvidia.nvcomp import Codec, as_array


def create():
    return Codec(algorithm="LZ4")


encoder = create()
encoded = encoder.encode(as_array(numpy.arange(8 << 20).astype(numpy.uint8)).cuda())


def use(codec):
    Codec.decode(codec, encoded)


setup, step = loop(create, use)
