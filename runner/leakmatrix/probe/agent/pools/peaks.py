"""Keeps the peak of each pool of this process in a file, which cell/peaks.py reads.

A thread writes it, because a server or a worker may be killed without notice.
"""

import atexit
import contextlib
import json
import os
import signal
import time
from _thread import allocate_lock, start_new_thread
from typing import Any, Dict, Set

from . import ADAPTERS
from .adapter import imported

_POLL_S = 0.02
"""The pools remember their own peaks, so this only limits how old the file is when a process is killed."""

_peaks: Dict[str, int] = {}
_followed: Set[str] = set()
_lock = allocate_lock()
_is_exiting = False
_sleep = time.sleep  # gevent may replace it later.


def save_peaks() -> None:
    """Writes the file if a peak has risen. A program may reset a framework's peak, but not these."""
    folder = os.environ.get("LEAKMATRIX_POOL_PEAKS")
    with _lock, contextlib.suppress(OSError):
        if not folder or _is_exiting:
            return
        before = dict(_peaks)
        for adapter in ADAPTERS:
            with contextlib.suppress(Exception):
                module = imported(adapter.module)
                peak = module and adapter.peak(module)
                if peak and peak > _peaks.get(adapter.name, 0):
                    _peaks[adapter.name] = peak
        if _peaks != before:
            path = os.path.join(folder, str(os.getpid()))
            with open(path + ".draft", "w") as file:
                json.dump(_peaks, file)
            os.rename(path + ".draft", path + ".json")


def _poll() -> None:
    while not _is_exiting:
        _sleep(_POLL_S)
        save_peaks()


def _start_thread() -> None:
    """The thread blocks every signal, or it might take one that should have woken the program."""
    global _lock
    _lock = allocate_lock()  # A child of a fork may have inherited it locked.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, range(1, signal.SIGSYS + 1))
    with contextlib.suppress(RuntimeError):
        start_new_thread(_poll, ())
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _finish() -> None:
    global _is_exiting
    save_peaks()
    with _lock:
        _is_exiting = True


def follow(module: Any) -> None:
    """Call it in the thread that has just imported this framework."""
    for adapter in ADAPTERS:
        if adapter.module == module.__name__ and adapter.module not in _followed:
            with contextlib.suppress(Exception):
                adapter.start_peak(module)
    if not _followed:
        _start_thread()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_start_thread)
    _followed.add(module.__name__)
    atexit.register(_finish)  # It then runs before the framework's own handlers, which may close the pool.
