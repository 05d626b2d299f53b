"""Carries what the pools say from the step driver to the supervisor; cell/pools.py reads it."""

import json
import linecache
import os

from . import read, stop_tracing


def send_levels(channel: int) -> None:
    """Begins the line that the probe ends when it pauses for a sample."""
    levels = read()
    if levels:
        os.write(channel, json.dumps(levels).encode())


def save_lines(folder: str) -> None:
    """Ends the trace, and writes its lines as the PoolLine records of model/pools.py."""
    records = stop_tracing()
    for record in records:
        file, line = record.pop("file"), record.pop("line")
        source = linecache.getline(file, line).strip()
        record["python_line"] = f"{os.path.relpath(file, folder)}:{line}: {source}"
    if records:
        with open(os.environ["LEAKMATRIX_LINES"] + ".pools", "w") as listing:
            json.dump(records, listing)
