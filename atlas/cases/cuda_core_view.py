"""Creates a 1 MiB NumPy array, takes a view of it with cuda-core and drops both."""

import warnings

import numpy
from life_cycle import loop

try:
    from cuda.core.utils import StridedMemoryView
except ImportError:  # It was experimental before 0.5.
    from cuda.core.experimental.utils import StridedMemoryView

warnings.simplefilter("ignore", DeprecationWarning)  # Only this constructor is in every release.


def create():
    return numpy.ones(1 << 20, numpy.uint8)


def use(array):
    StridedMemoryView(array, -1)


setup, step = loop(create, use)
