"""Prints how much each counter grows in a step of a loop, as JSON. It uses nothing of leakmatrix.

python truth.py FILE [ARGUMENT…]
"""

import ctypes
import gc
import json
import os
import runpy
import sys

WARM_UP, STEPS = 200, 200
"""Multiples of every period in the loops."""
SCRIPT_STEPS = 20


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
    """The counters at the end of two runs, while the script's variables are still alive."""
    for steps in (SCRIPT_STEPS, 2 * SCRIPT_STEPS):
        os.environ["STEPS"] = str(steps)
        variables = runpy.run_path(path, run_name="__main__")
        yield counters()
        del variables


def main():
    sys.argv = sys.argv[1:]
    is_script = sys.argv[0].endswith("_script.py")
    before, after = (script_levels if is_script else loop_levels)(sys.argv[0])
    steps = SCRIPT_STEPS if is_script else STEPS
    print(json.dumps({name: (after[name] - before[name]) / steps for name in after}))


if __name__ == "__main__":
    main()
