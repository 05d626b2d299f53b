"""Feeds the GPU from a DataLoader with workers and pinned batches."""

import torch


class Endless(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            yield torch.ones(3, 32, 32)


def setup():
    options = {"num_workers": 1, "pin_memory": True, "multiprocessing_context": "fork"}
    return iter(torch.utils.data.DataLoader(Endless(), batch_size=4, **options))


def step(batches):
    next(batches).to("cuda", non_blocking=True).mean().item()
