"""Takes a strided view of each new batch, after NVIDIA/cuda-python#1043."""

import numpy as np
from cuda.core.experimental.utils import StridedMemoryView

BATCHES = 1000


def describe(batch):
    view = StridedMemoryView(batch, -1)
    return view.shape


def main():
    rng = np.random.default_rng(2)
    done = 0
    while done < BATCHES:
        batch = np.sort(rng.normal(size=(2, 128, 128)), axis=None)[::2].astype(np.float32)
        print(done, describe(batch))
        done += 1


if __name__ == "__main__":
    main()
