"""Encodes sequences of random lengths, and holds the last result. With KEEP, one in 25 leaves a summary."""

import os
import random
from types import SimpleNamespace

import torch

KEEP = "KEEP" in os.environ


def setup():
    layer = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda().eval()
    return SimpleNamespace(layer=layer, random=random.Random(0), last=None, count=0, summaries=[])


@torch.no_grad()
def step(state):
    state.count += 1
    state.last = state.layer(torch.randn(8, state.random.randint(16, 512), 256, device="cuda"))
    if KEEP and state.count % 25 == 0:
        state.summaries.append(state.last[:, :16].clone())
