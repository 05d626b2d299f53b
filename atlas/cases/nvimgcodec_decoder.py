"""Creates an nvImageCodec decoder, decodes a picture and destroys the decoder."""

from device import wait
from life_cycle import loop
from nvidia.nvimgcodec import Decoder
from picture import JPEG


def create():
    return Decoder()


def use(decoder):
    if Decoder.decode(decoder, JPEG) is None:
        raise RuntimeError("The picture was not decoded")
    wait()


setup, step = loop(create, use)
