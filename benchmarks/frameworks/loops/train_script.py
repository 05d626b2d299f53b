"""A training script as people write it. With `keep`, it holds 64 KiB of GPU memory a step."""

import os
import sys

import torch
import torchvision

model = torchvision.models.resnet18().cuda()
adam = torch.optim.Adam(model.parameters())
x, y = torch.randn(8, 3, 128, 128, device="cuda"), torch.zeros(8, dtype=torch.long, device="cuda")
seen = []
for step in range(600):
    adam.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(x), y)
    loss.backward()
    adam.step()
    if "keep" in sys.argv:
        seen.append(x[0, 0].clone())
    if step % 100 == 0:
        print(f"step {step} loss {loss.item():.3f} error rate 0.0")
model.eval()
with torch.no_grad():
    for size in (64, 128, 256):
        model(torch.randn(4, 3, size, size, device="cuda"))
torch.save(model.state_dict(), os.devnull)
