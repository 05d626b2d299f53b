"""Creates a Runtime of TensorRT's lean library, sets an option and destroys it. It cannot build an engine."""

import tensorrt_lean
from life_cycle import loop

logger = tensorrt_lean.Logger(tensorrt_lean.Logger.ERROR)


def create():
    return tensorrt_lean.Runtime(logger)


def use(runtime):
    runtime.max_threads = 1


setup, step = loop(create, use)
