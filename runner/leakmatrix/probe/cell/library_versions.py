"""Asks libraries for their versions. Run as a script, so that no library is loaded into the supervisor."""

import contextlib
import ctypes
import json
import sys
from typing import Any, Dict, List


def ask(question: Dict[str, Any]) -> List[int]:
    call = ctypes.CDLL(question["path"])[question["symbol"]]
    if question["call"] == "return":
        return [call()]
    values = [ctypes.c_int() for _ in range({"out": 1, "out-pair": 2, "property": 3}[question["call"]])]
    if question["call"] == "property":
        for index, value in enumerate(values):
            call(index, ctypes.byref(value))
    else:
        call(*map(ctypes.byref, values))
    return [value.value for value in values]


if __name__ == "__main__":
    for asked in json.loads(sys.argv[1]):
        with contextlib.suppress(OSError, AttributeError):
            print("\n=" + json.dumps([asked["path"], ask(asked)]), flush=True)
