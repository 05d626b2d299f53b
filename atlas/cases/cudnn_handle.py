"""Creates a cuDNN handle, gives it a stream and destroys it."""

from life_cycle import Library, loop, new

cudnn = Library("libcudnn.so")


def create():
    return new(cudnn.cudnnCreate)


def use(handle):
    cudnn.cudnnSetStream(handle, None)


setup, step = loop(create, use, cudnn.cudnnDestroy)
