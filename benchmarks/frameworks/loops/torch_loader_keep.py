"""Labels from a DataLoader's worker live in shared memory, so each one that is kept keeps a descriptor.

After pytorch/pytorch#11201.
"""

from types import SimpleNamespace

import torch

DEVICE = "cuda"


class Endless(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            yield torch.ones(32), 3


def setup():
    loader = torch.utils.data.DataLoader(
        Endless(), batch_size=8, num_workers=1, multiprocessing_context="fork"
    )
    return SimpleNamespace(batches=iter(loader), seen=[])  # forks before CUDA starts


def step(state):
    features, labels = next(state.batches)
    features.to(DEVICE).sum().item()
    state.seen.append(labels)


def teardown(state):
    state.batches = None
