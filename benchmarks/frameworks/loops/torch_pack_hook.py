"""A pack hook that returns its own argument makes a cycle in C++, which the collector cannot break.

After pytorch/pytorch#115255.
"""

from types import SimpleNamespace

import torch

DEVICE = "cuda"


def keep(tensor):
    return tensor


def setup():
    return SimpleNamespace(weight=torch.randn(1024, device=DEVICE, requires_grad=True))


def step(state):
    with torch.autograd.graph.saved_tensors_hooks(keep, keep):
        activation = torch.sigmoid(state.weight)
    activation.detach().sum().item()
