"""A module that stores its own bound method is freed only by the cycle collector. That is no leak.

After pytorch/pytorch#128211.
"""

from types import SimpleNamespace

import torch

DEVICE = "cuda"


class Scaler(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", torch.ones(1 << 18, device=DEVICE))
        self.chosen = self.twice

    def twice(self):
        return self.table[0] * 2


def setup():
    return SimpleNamespace()


def step(state):
    Scaler().chosen().item()
