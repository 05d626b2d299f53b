"""Keeps nothing. A compiler worker, a child process, is still importing PyTorch while the loop runs."""

import torch


def setup():
    return torch.compile(lambda x: (x.sin() * 2).sum(), mode="reduce-overhead"), torch.randn(
        1024, device="cuda"
    )


def step(state):
    function, x = state
    function(x).item()
