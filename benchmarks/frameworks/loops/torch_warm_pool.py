"""Keeps 2 MiB of GPU memory a step inside a pool that is large already, as after loading a model."""

import time

import torch

KEPT = []


def setup():
    torch.empty(12 << 30, dtype=torch.uint8, device="cuda")


def step(state):
    KEPT.append(torch.zeros(2 << 20, dtype=torch.uint8, device="cuda"))
    time.sleep(0.01)
