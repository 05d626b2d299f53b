"""Loops a Python case's step() and asks run.py for samples. include/driver.c does the same for C.

Usage: python3 loop.py CASE.py ITERATIONS
"""

import importlib.util
import inspect
import os
import sys
from typing import Any

ROWS = 10
"""This many samples show whether the growth is steady, and fit on one screen."""

# The bundle has these two beside this file.
ask_for_sample = importlib.import_module("leakmatrix_sample").ask_for_sample
events = importlib.import_module("leakmatrix_awaiting").EventLoop()


def completed(result: Any) -> Any:
    """Returns the result of a plain call as it is, and awaits that of an asynchronous one."""
    return events.run(result) if inspect.isawaitable(result) else result


def main(path: str, iterations: int) -> None:
    sys.argv, sys.path[0] = [path], os.path.dirname(path)
    case = load(path)
    state = completed(case.setup()) if hasattr(case, "setup") else None
    stride = -(-iterations // ROWS)
    for _ in range(2 * stride):  # warm-up
        completed(case.step(state))
    ask_for_sample()  # the first sample allocates for itself
    ask_for_sample(turns=0)
    for row in range(1, ROWS + 1):
        for _ in range(stride):
            completed(case.step(state))
        ask_for_sample(turns=row * stride)
    if hasattr(case, "teardown"):
        completed(case.teardown(state))
    events.close()


def load(path: str) -> Any:
    spec = importlib.util.spec_from_file_location("case", path)
    assert spec and spec.loader
    case = sys.modules["case"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(case)
    return case


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
