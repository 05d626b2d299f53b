"""Searches the loops of a file under any Python, with the agent loaded as it is in a cell.

Usage: python search_case.py FILE NAME...; each NAME is a function that returns a loop's step.
"""

import gc
import importlib
import json
import os
import sys
import types

AGENT = os.path.join(os.path.dirname(__file__), "..", "..", "runner", "leakmatrix", "probe", "agent")
WARM_UP, TURNS = 120, 100


def main(path, names):
    sys.modules["_agent"] = types.ModuleType("_agent")
    sys.modules["_agent"].__path__ = [os.path.abspath(AGENT)]
    search_loop = importlib.import_module("_agent.holders.loop").search_loop
    sys.path.insert(0, os.path.dirname(path))
    module = importlib.import_module(os.path.basename(path)[:-3])
    for name in names:
        if os.fork() == 0:
            step = getattr(module, name)()
            gc.collect()
            for _ in range(WARM_UP):
                step()
            found = search_loop(step, TURNS, path.__eq__, {"step": step})
            print(json.dumps([name, found]), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0, name


main(os.path.abspath(sys.argv[1]), sys.argv[2:])
