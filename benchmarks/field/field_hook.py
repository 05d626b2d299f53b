"""What truth.py puts at the top of a Python program's loop. It runs in the program's own environment."""

import ctypes
import gc
import sys
from pathlib import Path

_readings = ctypes.PyDLL(
    str(Path(__file__).with_name("readings.so"))
)  # keeps the GIL, so threads stand still


def turn():
    if number := _readings.field_turn():
        if gc.isenabled():  # the program's own collector would free these cycles sooner or later
            gc.collect()
        sys._clear_type_cache()  # it keeps up to 4,096 attribute names alive
        pool = sys.modules["pyarrow"].total_allocated_bytes() if "pyarrow" in sys.modules else 0
        _readings.field_read(ctypes.c_long(number), ctypes.c_long(pool))
