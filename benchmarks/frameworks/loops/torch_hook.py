"""Looks at a layer's output through a hook. With KEEP, it keeps them all, and otherwise the last 200."""

import os
from collections import deque

import torch

outputs = deque(maxlen=None if "KEEP" in os.environ else 200)


def setup():
    convolution = torch.nn.Conv2d(3, 16, 3, padding=1).cuda()
    convolution.register_forward_hook(lambda module, inputs, output: outputs.append(output.detach()))
    return convolution, torch.randn(2, 3, 32, 32, device="cuda")


def step(state):
    convolution, image = state
    features = convolution(image)
    features.relu().sum()
