"""Copies results to pinned memory. With KEEP, it keeps each copy."""

import os

import torch

KEEP, copies = "KEEP" in os.environ, []


def setup():
    return torch.ones(1 << 14, device="cuda")


def step(x):
    copy = x.to("cpu", non_blocking=True)
    torch.cuda.synchronize()
    if KEEP:
        copies.append(copy)
