"""Watches a plain script from inside: it counts the turns of the user's loops, and samples between them.

It starts no thread and changes no code. What it sees goes into a log, which cell/scripts.py reads.
"""

import os
import sys

from .hooks import MonitoringHooks, TraceHooks
from .recorder import Recorder


def start() -> None:
    folder = os.environ.get("LEAKMATRIX_SCRIPT_LOGS")
    if folder and os.path.isdir(folder):
        hooks = MonitoringHooks if hasattr(sys, "monitoring") else TraceHooks
        Recorder(folder, os.environ["LEAKMATRIX_OWN_CODE"], hooks).start()
