"""cuDNN's plan cache is per thread and never freed, so a thread for each request loses heap.

After pytorch/pytorch#104701.
"""

import threading
from types import SimpleNamespace

import torch

DEVICE = "cuda"


def serve(state):
    try:
        with torch.no_grad():
            state.conv(state.image).sum().item()
    except Exception as error:
        state.error = error


def setup():
    conv = torch.nn.Conv2d(16, 32, 3, padding=1).to(DEVICE)
    return SimpleNamespace(conv=conv, image=torch.randn(2, 16, 32, 32, device=DEVICE), error=None)


def step(state):
    worker = threading.Thread(target=serve, args=(state,))
    worker.start()
    worker.join()
    if state.error:
        raise state.error
