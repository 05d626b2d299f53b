"""Waits while a Python case searches for holders, and reads what it found."""

import contextlib
import json
import os
from typing import Any, List

from .child import Child

_POLL_S = 0.05
_MAX_SEARCH_S = 120
"""The search bounds its own CPU time well below this. Until then, the case's timeout does not apply."""


def await_search(child: Child) -> None:
    """Returns when the process has ended, or is past its search."""
    line = None
    while child.running and line != b"searching":
        line = child.receive(_POLL_S)
    for _ in range(int(_MAX_SEARCH_S / _POLL_S)):
        child.progress()
        if not child.running or child.receive(_POLL_S) == b"searched":
            return


def found_holders(lines_path: str) -> List[Any]:
    """Returns the Holder records of model/holders.py, which agent/holders/loop.py has saved."""
    try:
        with open(lines_path + ".holders") as file:
            return list(json.load(file))
    except (FileNotFoundError, ValueError):  # There was no search, or the process ended during it.
        return []


def forget_holders(lines_path: str) -> None:
    """A process that goes on to another test must not report what it found for the last."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(lines_path + ".holders")
