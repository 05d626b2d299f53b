"""Times the search for a holder in heaps of a million objects.

Usage: python benchmarks/holders.py
"""

import resource
import subprocess
import sys
import time

from leakmatrix.probe.agent.holders import Search

OBJECTS = 1_000_000
TURNS = 200
IN_HOLDER = "strings, all inside the holder"


class Record:
    def __init__(self, value, following=None):
        self.value, self.following = value, following


def chain():
    head = None
    for _ in range(OBJECTS):
        head = Record(None, head)
    return head


HEAPS = {
    "strings in a list": lambda: [str(number) for number in range(OBJECTS)],
    "small dictionaries": lambda: [
        {"id": 1000 + n, "name": str(n), "box": [n / 2]} for n in range(OBJECTS // 5)
    ],
    "instances": lambda: [Record(None) for _ in range(OBJECTS)],
    "a linked chain": chain,
    IN_HOLDER: lambda: [str(number) for number in range(OBJECTS)],
}
KEPT, MODEL = [], []


def measure(name):
    (KEPT if name == IN_HOLDER else MODEL).append(HEAPS[name]())
    memory, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    search = Search(lambda path: path == __file__)
    first = time.process_time() - started
    KEPT.extend(bytearray(10_000) for _ in range(TURNS))
    holder = search.finish(TURNS)[0]["holder"]
    whole = time.process_time() - started
    memory = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024
    assert holder == "holders.KEPT (list)", holder
    print(f"| {name} | {first:.1f} s | {whole:.1f} s | {memory:.0f} MiB |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(sys.argv[1])
    else:
        print(
            "| A million objects | First census | Whole search | Peak memory added |\n|---|---|---|---|",
            flush=True,
        )
        for heap in HEAPS:
            subprocess.run([sys.executable, __file__, heap], check=True)
