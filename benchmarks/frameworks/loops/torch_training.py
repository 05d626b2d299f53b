"""Trains a small network. With KEEP, it keeps each step's loss as a tensor, with its graph."""

import os
from types import SimpleNamespace

import torch

KEEP = "KEEP" in os.environ


def setup():
    layers = torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10)
    model = torch.nn.Sequential(*layers).cuda()
    return SimpleNamespace(model=model, adam=torch.optim.Adam(model.parameters()), losses=[])


def step(state):
    x, y = torch.randn(64, 256, device="cuda"), torch.randint(10, (64,), device="cuda")
    state.adam.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(state.model(x), y)
    loss.backward()
    state.adam.step()
    if KEEP:
        state.losses.append(loss)
