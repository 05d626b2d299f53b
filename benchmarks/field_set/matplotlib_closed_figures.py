"""Saves figures and closes each, which then waits for the collector, after matplotlib/matplotlib#30400."""

import io

import matplotlib.pyplot as plt
import numpy as np

FRAMES = 128

plt.switch_backend("Agg")


def render(field):
    figure, axes = plt.subplots(figsize=(2, 2))
    axes.imshow(field)
    axes.set_axis_off()
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


rng = np.random.default_rng(5)
for frame in range(FRAMES):
    render(rng.random((150, 150)))
    print("frame", frame)
