"""Prints how much each counter grows in a step of a loop, as JSON. It uses nothing of leakmatrix.

python truth.py FILE [ARGUMENT…]
"""

import ast
import contextlib
import ctypes
import gc
import itertools
import json
import os
import runpy
import sys

WARM_UP, STEPS = 200, int(os.environ.get("TRUTH_STEPS", "200"))
"""Multiples of every period in the loops."""


class Mallinfo(ctypes.Structure):
    _fields_ = [(f"field{index}", ctypes.c_size_t) for index in range(10)]


def counters():
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Mallinfo
    info = mallinfo()
    found = {"heap": info.field4 + info.field7, "fd": len(os.listdir("/proc/self/fd"))}  # hblkhd + uordblks
    if torch := sys.modules.get("torch"):
        torch.cuda.synchronize()
        found["torch device"] = torch.cuda.memory_allocated()
        found["torch pinned"] = torch.cuda.host_memory_stats().get("allocated_bytes.current", 0)
    if cupy := sys.modules.get("cupy"):
        found["cupy device"] = cupy.get_default_memory_pool().used_bytes()
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(jax.live_arrays())
        found["jax device"] = jax.devices()[0].memory_stats()["bytes_in_use"]
    if pyarrow := sys.modules.get("pyarrow"):
        found["arrow heap"] = pyarrow.total_allocated_bytes()
    return found


def loop_levels(path):
    case = runpy.run_path(path)
    state = case["setup"]() if "setup" in case else None
    for steps in (WARM_UP, STEPS):
        for _ in range(steps):
            case["step"](state)
        yield counters()


def script_levels(path):
    """Reads the counters at two turns of the script's first loop, and then ends the script."""
    with open(path) as file:
        loop = next(node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.For))
    turns, levels = itertools.count(), []

    def on_line(frame, event, _):
        if event == "line" and frame.f_lineno == loop.lineno and next(turns) in (WARM_UP, WARM_UP + STEPS):
            levels.append(counters())
            if len(levels) == 2:
                sys.exit()
        return on_line

    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename == path else None)
    with contextlib.suppress(SystemExit):
        runpy.run_path(path, run_name="__main__")
    return levels


def main():
    sys.argv = sys.argv[1:]
    is_script = sys.argv[0].endswith("_script.py")
    before, after = (script_levels if is_script else loop_levels)(sys.argv[0])
    print(json.dumps({name: (after[name] - before[name]) / STEPS for name in after}))


if __name__ == "__main__":
    main()
