"""Trains a compiled network on batches of several sizes."""

from itertools import cycle

import torch


def setup():
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU()).cuda()
    return torch.compile(model, dynamic=True), torch.optim.SGD(model.parameters(), 0.01), cycle(range(8, 40))


def step(state):
    model, sgd, sizes = state
    sgd.zero_grad()
    model(torch.randn(next(sizes), 64, device="cuda")).sum().backward()
    sgd.step()
