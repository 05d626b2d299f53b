"""Asks a library for its version. It is run as a script, so that no library is loaded into the supervisor."""

import ctypes
import json
import sys
from typing import List


def ask(path: str, symbol: str, convention: str) -> List[int]:
    call = ctypes.CDLL(path)[symbol]
    if convention == "return":
        return [call()]
    values = [ctypes.c_int() for _ in range({"out": 1, "out-pair": 2, "property": 3}[convention])]
    if convention == "property":
        for index, value in enumerate(values):
            call(index, ctypes.byref(value))
    else:
        call(*map(ctypes.byref, values))
    return [value.value for value in values]


if __name__ == "__main__":
    print("\n=" + json.dumps(ask(*sys.argv[1:])), flush=True)
