"""Runs a case in a fresh process without the probe, to time it or to record what it returns."""

import hashlib
import json
import os
from typing import Any, Dict, List, Optional, Tuple

from . import procfs
from .child import Child
from .launcher import Launcher
from .messages import protocol, results, samples
from .sampler import libraries
from .suite import files_of, start_pytest

_MAX_MAPS = 64
"""A command may start any number of processes. The maps of this many show what it loads."""


def _await_report(child: Child, is_command: bool) -> Tuple[Dict[str, Any], samples.Ending, List[str]]:
    """Returns what the process reported, how it ended and what it loaded. A command reports nothing."""
    line: Optional[bytes] = None
    maps: List[str] = []
    pause = 0.002
    while line is None and child.running:
        line = child.receive(pause)
        pause = min(pause * 2, 1)
        if line or is_command:
            maps += [procfs.read(f"/proc/{pid}/maps") for pid in procfs.descendants()]
            maps = list(set(maps))[-_MAX_MAPS:]
    child.send(b".")
    ending = child.finish(cut_short=line is None and not is_command)
    return json.loads(line.decode()) if line else {}, ending, libraries(maps)


def time_round(launcher: Launcher, request: protocol.TimeRound) -> samples.TimedRound:
    env, test = {"LEAKMATRIX_ROUND_MS": str(request.milliseconds)}, request.test
    activity = os.path.join(launcher.scratch, "activity")
    open(activity, "w").close()
    if request.with_activity:
        env.update(launcher.preload_env(), LEAKMATRIX_ACTIVITY=activity)
    child = (
        start_pytest(launcher, files_of([test]), [test], env)
        if test
        else launcher.start(env, request.iterations)
    )
    durations, ending, loaded = _await_report(child, bool(launcher.command))
    work = list(map(_gpu_work, procfs.read(activity).splitlines()))
    return samples.TimedRound(ending=ending, libraries=loaded, gpu_work=work, **durations)


def _gpu_work(line: str) -> results.GpuWork:
    """native/activity.c writes the line."""
    kind: Any
    kind, steps, count, nanoseconds, name = line.split(" ", 4)
    per_step, seconds = int(count) / int(steps), int(nanoseconds) / int(steps) / 1e9
    return results.GpuWork(kind=kind, name=name, per_step=per_step, seconds=seconds)


def output_round(launcher: Launcher, request: protocol.RecordOutput) -> samples.OutputRound:
    path, digest = os.path.join(launcher.scratch, "output"), hashlib.sha256()
    with open(path, "w+b") as file:
        child = launcher.start({"LEAKMATRIX_OUTPUT": path}, request.iterations)
        _, ending, loaded = _await_report(child, bool(launcher.command))
        for chunk in iter(lambda: file.read(1 << 20), b""):
            digest.update(chunk)
        return samples.OutputRound(
            path=path, size=file.tell(), digest=digest.hexdigest(), ending=ending, libraries=loaded
        )
