"""Encodes sequences of random lengths, and holds the last result. With KEEP, one in 25 leaves a summary."""

import os
import random
from itertools import cycle
from types import SimpleNamespace

import torch

KEEP = "KEEP" in os.environ


def setup():
    layer = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda().eval()
    lengths = cycle(random.Random(0).choices(range(16, 513), k=200))
    return SimpleNamespace(layer=layer, lengths=lengths, last=None, count=0, summaries=[])


@torch.no_grad()
def step(state):
    state.count += 1
    state.last = state.layer(torch.randn(8, next(state.lengths), 256, device="cuda"))
    if KEEP and state.count % 25 == 0:
        state.summaries.append(state.last[:, :16].clone())
