"""Uses a large temporary tensor, and empties the cache every tenth step."""

from itertools import count

import torch


def setup():
    return count()


def step(steps):
    number = next(steps)
    torch.ones((1 + number % 7) << 20, device="cuda").sum()
    if number % 10 == 9:
        torch.cuda.empty_cache()
