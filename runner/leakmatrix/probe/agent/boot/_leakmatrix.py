"""Makes the agent importable under a private name, without putting its modules on the case's path.

Run as a script, it runs the step case that its argument names.
"""

import importlib
import os

__path__ = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]


def _resident_bytes() -> int:
    with open("/proc/self/statm", "rb") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


if __name__ == "__main__":
    _before = _resident_bytes()
    _steps = importlib.import_module("_leakmatrix.steps")
    _steps.main(_resident_bytes() - _before)
