"""Decides from NVML's readings whether a GPU is throttled, and whether another process works on it.

Any reading may be unsupported. `handle` is always NVML's handle of the GPU.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pynvml

POLL_S = 0.05  # It gives several readings even in a short timing round.

_IDLE, _POWER_CAP, _HARDWARE_SLOWDOWN = 0x1, 0x4, 0x8
_THROTTLES = {_HARDWARE_SLOWDOWN: "a hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "a power brake"}
_MIN_CLOCK_FRACTION = 0.75
"""A busy GPU often reaches its power cap without slowing much, so only a lower clock counts as throttled."""
_POWER_SAVING_STATES = range(5, 16)  # CUDA work runs in P0 to P3, and a desktop rests in P5 to P8.
_BUSY_PERCENT = 10  # A resting desktop takes a few percent of a GPU at its working clock.
_BUSY_DISPLAY_PERCENT = 40  # At a power-saving clock, drawing a terminal can take a third of the GPU's time.
_BUSY_SAVING_PERCENT = 75  # A GPU that is this busy in a power-saving state is being held there.
_SAMPLE_PERIOD_S = 1  # NVML averages utilization over a period of 1/6 s to 1 s.


def reading(query: Callable[..., Any], *arguments: Any) -> Any:
    """Returns the answer to an NVML query, or None if it fails."""
    try:
        return query(*arguments)
    except pynvml.NVMLError:
        return None


def _is_idle(handle: Any) -> bool:
    if (reading(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons, handle) or 0) & _IDLE:
        return True
    saves_power = reading(pynvml.nvmlDeviceGetPerformanceState, handle) in _POWER_SAVING_STATES
    if (rates := reading(pynvml.nvmlDeviceGetUtilizationRates, handle)) is None:
        return saves_power
    return bool(rates.gpu < (_BUSY_SAVING_PERCENT if saves_power else _BUSY_PERCENT))


class ThrottleWatch:
    """Collects what holds the clock down under load. An idle card reports a power cap or heat as well."""

    def __init__(self, handle: Any) -> None:
        self.causes: set[str] = set()
        self._handle, self._previous = handle, 0

    def poll(self) -> None:
        reasons = reading(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons, self._handle) or 0
        # NVML also reports a hardware slowdown for a moment when the clock changes.
        lasting, self._previous = reasons & (self._previous | ~_HARDWARE_SLOWDOWN), reasons
        causes = {cause for bit, cause in _THROTTLES.items() if lasting & bit}
        if reasons & _POWER_CAP and self._has_low_clock():
            causes.add("its power cap")
        if causes and not _is_idle(self._handle):
            self.causes |= causes

    def _has_low_clock(self) -> bool:
        clock = reading(pynvml.nvmlDeviceGetClockInfo, self._handle, pynvml.NVML_CLOCK_SM)
        top = reading(pynvml.nvmlDeviceGetMaxClockInfo, self._handle, pynvml.NVML_CLOCK_SM)
        return bool(clock and top and clock < _MIN_CLOCK_FRACTION * top)


@dataclass(frozen=True)
class Processes:
    """The processes on a GPU at one moment."""

    time: float
    graphics: set[int]
    compute: set[int]
    """Those that only compute. A compositor or a remote desktop may be in both of NVML's lists."""

    @classmethod
    def on(cls, handle: Any) -> "Processes":
        graphics, compute = (
            {process.pid for process in reading(query, handle) or ()}
            for query in (
                pynvml.nvmlDeviceGetGraphicsRunningProcesses,
                pynvml.nvmlDeviceGetComputeRunningProcesses,
            )
        )
        return cls(time.time(), graphics, compute - graphics)


def others_have_worked(handle: Any, before: Processes) -> bool:
    """Returns whether another process has used the GPU since `before`. The caller's own must have ended."""
    after = Processes.on(handle)
    if after.compute != before.compute:
        return True
    limits = dict.fromkeys(before.graphics | after.graphics, _BUSY_DISPLAY_PERCENT)
    limits |= dict.fromkeys(after.compute, _BUSY_PERCENT)
    if not limits:
        return False
    shares = _shares(handle, before.time - _SAMPLE_PERIOD_S)
    if shares and any(shares.get(pid, 0) >= limit for pid, limit in limits.items()):
        return True
    # A process without a sample is idle, or has another pid there, as in a container.
    if shares is not None and after.compute <= shares.keys():
        return False
    if reading(pynvml.nvmlDeviceGetUtilizationRates, handle) is None:
        return shares is None and bool(after.compute) and not _is_idle(handle)
    return _stays_busy(handle)


def _shares(handle: Any, since: float) -> dict[int, int] | None:
    """Returns the highest percentage of the GPU that each process has taken, or None if NVML cannot tell."""
    try:
        samples = pynvml.nvmlDeviceGetProcessUtilization(handle, int(since * 1e6))
    except pynvml.NVMLError_NotFound:
        return {}
    except pynvml.NVMLError:
        return None
    valid = (sample for sample in samples if sample.smUtil <= 100)  # Some drivers pad the list with garbage.
    return {sample.pid: sample.smUtil for sample in sorted(valid, key=lambda sample: sample.smUtil)}


def _stays_busy(handle: Any) -> bool:
    """Waits for the caller's own work to leave NVML's average, which takes up to two periods."""
    deadline = time.monotonic() + 2 * _SAMPLE_PERIOD_S
    while not _is_idle(handle):
        if time.monotonic() > deadline:
            return True
        time.sleep(POLL_S)
    return False
