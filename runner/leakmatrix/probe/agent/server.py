"""Answers the supervisor from inside each Python process of a server, while that is quiet.

A thread waits on a named pipe, so it takes no time and holds no descriptor that the server could close.
cell/server_agents.py is the other side.
"""

import contextlib
import ctypes
import gc
import json
import os
import signal
import sys
import threading
from _thread import start_new_thread  # gevent later replaces this with one that starts a greenlet.
from typing import Any, Optional

from . import collector, holders, pools
from .lines import name_lines
from .pools.reports import save_lines

_FROZEN_SAMPLES = 2
"""What start-up and warm-up made is frozen, which makes a collection before each later sample cheap."""


class _Agent:
    """Each public method is a command. What it returns is the answer."""

    def __init__(self, folder: str, own_folder: str, probe: Any) -> None:
        self._pipe, self._own_folder, self._probe = os.path.join(folder, str(os.getpid())), own_folder, probe
        self._samples = 0
        self._search: Optional[holders.Search] = None
        with contextlib.suppress(FileExistsError):  # A process that calls exec keeps its pid.
            os.mkfifo(self._pipe)

    def _answer_commands(self) -> None:
        with contextlib.suppress(OSError):  # The supervisor goes on without a process that is silent.
            while True:
                with open(self._pipe) as pipe:
                    command, *arguments = json.load(pipe)
                answer = json.dumps(getattr(self, command)(*arguments))
                with open(self._pipe + ".draft", "w") as file:
                    file.write(answer)
                del answer
                os.rename(self._pipe + ".draft", self._pipe + ".answer")

    def _is_own_file(self, path: str) -> bool:
        return path.startswith(self._own_folder + os.sep) and "-packages/" not in path

    def sample(self) -> Any:
        """Garbage is no leak, but only in a program that would collect it."""
        self._samples += 1
        if collector.is_collecting():
            gc.collect()
            if self._samples <= _FROZEN_SAMPLES and hasattr(gc, "freeze"):
                gc.freeze()
        levels = pools.read()
        collector.clear_type_cache()
        return levels

    def trace(self) -> None:
        os.environ["LEAKMATRIX_LINES"] = self._pipe + ".lines"
        open(os.environ["LEAKMATRIX_LINES"], "a").close()
        pools.start_tracing(self._is_own_file)
        name_lines(self._probe, self._own_folder)
        if not hasattr(threading, "settrace_all_threads"):
            self._trace_main_thread(sys.gettrace())
        sys.settrace(None)
        self._probe.leakmatrix_trace(1)

    def _trace_main_thread(self, function: Any) -> None:
        """Before Python 3.12 a thread can only trace itself, so the main thread is asked to."""

        def begin(_: Any) -> int:
            sys.settrace(function)
            return 0

        self._pending = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(begin)
        ctypes.pythonapi.Py_AddPendingCall(self._pending, None)

    def begin_search(self) -> None:
        self._probe.leakmatrix_trace(0)
        save_lines(self._own_folder)
        self._search = holders.Search(self._is_own_file)

    def end_search(self, requests: int) -> Any:
        return self._search.finish(requests) if self._search else []


def _start_thread() -> None:
    """The thread blocks every signal, or it might take one that should have woken the server."""
    probe, env = ctypes.PyDLL(None), os.environ
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, range(1, signal.SIGSYS + 1))
    with contextlib.suppress(OSError, RuntimeError, KeyError):
        if hasattr(probe, "leakmatrix_trace"):
            agent = _Agent(env["LEAKMATRIX_SERVER_PIPES"], env["LEAKMATRIX_SERVER_CODE"], probe)
            start_new_thread(agent._answer_commands, ())
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def start() -> None:
    _start_thread()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_start_thread)
