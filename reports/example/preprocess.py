"""Scale a batch of frames to unit range. NumPy 2 promotes the result to float64."""

import numpy as np


def setup():
    return np.random.default_rng(0).integers(0, 256, (4, 720, 1280, 3), dtype=np.uint8)


def step(frames):
    return frames.astype(np.float32) * np.reciprocal(np.float64(255))
