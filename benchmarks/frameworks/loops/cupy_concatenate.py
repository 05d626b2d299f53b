"""A growing array asks for a larger block each time, and the pool keeps the smaller ones.

After cupy/cupy#8646.
"""

from types import SimpleNamespace

import cupy


def setup():
    return SimpleNamespace(log=cupy.zeros(8, dtype=cupy.float64), reading=cupy.ones(8, dtype=cupy.float64))


def step(state):
    state.log = cupy.concatenate((state.log, state.reading))
