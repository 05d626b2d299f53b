"""Runs a recurrent cell. With KEEP, the hidden state is never detached, so its graph grows."""

import os
from types import SimpleNamespace

import torch

KEEP = "KEEP" in os.environ


def setup():
    return SimpleNamespace(cell=torch.nn.RNNCell(64, 256).cuda(), hidden=None, x=torch.randn(32, 64).cuda())


def step(state):
    hidden = state.cell(state.x, state.hidden)
    state.hidden = hidden if KEEP else hidden.detach()
