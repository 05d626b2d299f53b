"""Replays a CUDA graph, and copies its output. With KEEP, it keeps each copy."""

import os

import torch

KEEP, results = "KEEP" in os.environ, []


def setup():
    x, graph = torch.randn(128, 128, device="cuda"), torch.cuda.CUDAGraph()
    x.sin().cos()
    with torch.cuda.graph(graph):
        y = x.sin().cos()
    return graph, x, y


def step(state):
    graph, x, y = state
    x.normal_()
    graph.replay()
    result = y.clone()
    if KEEP:
        results.append(result)
