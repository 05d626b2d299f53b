"""Runs a program that has its own loop, and prints what its processes hold."""

import contextlib
import ctypes
import os
import signal
import subprocess
import time

from .cell import procfs  # type: ignore[import-not-found]

_SET_CHILD_SUBREAPER = 36
_LINE_INTERVAL_S = 0.25
"""The first lines are this far apart, so that a short program gets a few. Later ones are rarer."""
_POLL_S = 0.02
"""Polling this often notices the program's end promptly, and costs almost nothing."""


def gpu_memory() -> str:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader"]
    try:
        return ", GPU " + ", ".join(subprocess.check_output(query).decode().splitlines())
    except (OSError, subprocess.CalledProcessError):
        return ""


def start(command: str) -> int:
    """Starts the command and returns its pid.

    A child's peak memory includes its parent's, so a small shell starts it and then exits, which makes it our
    child.
    """
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    script = 'exec 3<&0; (read go <&3; exec sh -c "$0" 3<&-) &'
    with subprocess.Popen(["sh", "-c", script, command], stdin=subprocess.PIPE) as shell:
        shell.wait()
        return int(procfs.descendants()[-1])


def stop() -> None:
    for pid in procfs.descendants():
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def usage_line() -> str:
    processes = procfs.descendants()
    resident = sum(map(procfs.resident_bytes, processes))
    descriptors = sum(len(procfs.entries(f"/proc/{pid}/fd")) for pid in processes)
    threads = sum(map(procfs.threads, processes))
    return f"resident {resident:,} B, fds {descriptors}, threads {threads}{gpu_memory()}"


def run(command: str, seconds: float) -> "tuple[int, int]":
    """Returns the command's exit code and peak resident memory.

    It is stopped after `seconds`, unless that is 0.
    """
    child, started, lines = start(command), time.monotonic(), 1
    try:
        while not seconds or time.monotonic() < started + seconds:
            pid, status, usage = os.wait4(child, os.WNOHANG)
            if pid:
                code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                return code, usage.ru_maxrss * 1024
            if time.monotonic() > started + lines * _LINE_INTERVAL_S:
                print(f"{time.monotonic() - started:6.1f} s: {usage_line()}", flush=True)
                lines += 1 + lines // 10
            time.sleep(_POLL_S)
        return 0, 0
    finally:
        stop()


def watch(command: str, iterations: int, seconds: float) -> int:
    """Runs the command.

    With {iterations} it runs twice, and the growth is the difference of the two peaks.
    """
    if "{iterations}" not in command:
        return run(command, seconds)[0]
    peaks = []
    for count in (iterations, 2 * iterations):
        print(f"With {count:,} iterations:", flush=True)
        code, peak = run(command.replace("{iterations}", str(count)), 0)
        if code:
            return code
        peaks.append(peak)
    print(f"resident: {(peaks[1] - peaks[0]) / iterations:+.2f} per iteration")
    return 0
