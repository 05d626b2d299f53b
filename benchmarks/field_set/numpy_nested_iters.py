"""Gives nested_iters axes that do not exist, with a release that has the fix of numpy/numpy#19400."""

import contextlib

import numpy as np


def step(_state):
    with contextlib.suppress(ValueError):
        np.nested_iters(np.arange(6), [[1], [2]])
