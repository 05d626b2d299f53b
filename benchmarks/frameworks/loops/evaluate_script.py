"""An evaluation script. With `keep`, it collects the logits on the GPU; without, a count."""

import sys

import torch

model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU(), torch.nn.Linear(512, 128)).cuda()
collected, positive = [], 0
with torch.inference_mode():
    for _ in range(3000):
        logits = model(torch.randn(64, 512, device="cuda"))
        positive += (logits > 0).sum().item()
        if "keep" in sys.argv:
            collected.append(logits)
print(f"{positive} are positive")
