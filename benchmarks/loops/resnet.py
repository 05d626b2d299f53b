"""ResNet-18 inference, taking turns on one core with a twin process, so that both meet the same machine.

It times its own turns, so that all of a watcher's pauses are included. MINE and THEIRS are named pipes.
"""

import os
import time

import torch
import torchvision

STEPS, WARM_UP, TURN = int(os.environ["STEPS"]), 100, 20


class Loop:
    def __init__(self):
        torch.set_grad_enabled(False)
        self.model = torchvision.models.resnet18().cuda().eval()
        self.image = torch.ones(1, 3, 224, 224, device="cuda")
        self.mine, self.theirs = (os.open(os.environ[name], os.O_RDWR) for name in ("MINE", "THEIRS"))
        self.done = self.turn_began = self.in_turns = self.in_steps = 0
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def setup():
    return Loop()


def step(loop):
    if loop.done % TURN == 0 and loop.done < STEPS:
        if loop.done:
            loop.in_turns += (time.perf_counter() - loop.turn_began) * (loop.done > WARM_UP)
            os.write(loop.theirs, b"+")
        os.read(loop.mine, 1)
        loop.turn_began = time.perf_counter()
    started = time.perf_counter()
    loop.model(loop.image)
    torch.cuda.synchronize()
    loop.in_steps += (time.perf_counter() - started) * (WARM_UP <= loop.done < STEPS - TURN)
    loop.done += 1


def teardown(loop):
    os.write(loop.theirs, b"+")
    timed = STEPS - TURN - WARM_UP
    print(f"seconds a step: {loop.in_turns / timed} without pauses: {loop.in_steps / timed}")


if __name__ == "__main__":
    state = setup()
    for _ in range(STEPS):
        step(state)
    teardown(state)
