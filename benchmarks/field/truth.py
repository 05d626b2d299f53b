"""Measures what a program really keeps, without leakmatrix.

A copy of the program gets one call at the top of its loop, and a loop three times as long. That call reads
glibc's mallinfo2 (with PYTHONMALLOC=malloc), Arrow's own counter of its pool, and /proc/self. The rate is
fitted twice: over the loop's own length, and over the rest. A leak must show in both.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import theilslopes
from uv import find_uv_bin

from benchmarks.field.programs import FOLDER

HERE = Path(__file__).resolve().parent
LONGER = 3  # a cache that fills during the loop's own length then has two more lengths in which to stay flat
READINGS = 32  # for each length; enough for a median slope to ignore a list that doubles
# This much growth is still noise: a few tables that are resized, or threads that are just ending.
NOISE = {"heap": 8 << 10, "pool": 8 << 10, "fd": 4, "thread": 4}
MAX_DISAGREEMENT = 0.05  # between the two fits; half of the error that the score allows
CONFIDENCE = 0.999  # with four resources in each of some tens of programs, 0.95 would find a false leak
TIMEOUT_S = 600
# Python's arenas and glibc's per-thread caches would both count free blocks as being in use.
EXACT = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "PYTHONPATH": ""}


def instrument(program, source):
    """Returns the source with a longer loop that reports each of its turns."""
    if program.form == "step":
        state = "setup()" if "def setup" in source else "None"
        return (
            f"{source}\nimport field_hook\nstate = {state}\nwhile True:\n field_hook.turn()\n step(state)\n"
        )
    if program.length:
        constant = rf"^((?:#define )?{program.length}[ =]+)(\d+)$"
        source = _replace_one(constant, lambda found: f"{found[1]}{int(found[2]) * LONGER}", source)
    call = "__import__('field_hook').turn()" if program.is_python else "field_read(field_turn(), 0);"
    source = _replace_one(rf"^ *{re.escape(program.loop)}.*\n( +)", rf"\g<0>{call}\n\1", source)
    linkage = 'extern "C" ' if program.file.endswith(".cpp") else ""
    declarations = f"{linkage}long field_turn(void);\n{linkage}void field_read(long, long);\n"
    return source if program.is_python else declarations + source


def _replace_one(pattern, replacement, source):
    changed, count = re.subn(pattern, replacement, source, flags=re.MULTILINE)
    if count != 1:
        raise ValueError(f"The pattern {pattern} matches {count} lines, and must match one.")
    return changed


def _run(command, folder, **env):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | env, capture_output=True, text=True, timeout=TIMEOUT_S
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
    return done.stderr


def _build(program, folder):
    """Returns the command that runs the instrumented program."""
    (folder / program.file).write_text(instrument(program, (FOLDER / program.file).read_text()))
    sizes = [f"-DEVERY={program.turns // READINGS}", f"-DLAST={program.turns * LONGER}"]
    _run(["gcc", "-shared", "-fPIC", *sizes, HERE / "readings.c", "-o", "readings.so"], folder)
    if not program.is_python:
        compiler = "g++" if program.file.endswith(".cpp") else "gcc"
        _run([compiler, "-pthread", program.file, folder / "readings.so", *program.flags], folder)
        return ["./a.out"]
    shutil.copy(HERE / "field_hook.py", folder)
    _run([find_uv_bin(), "venv", "--python", sys.executable, "env"], folder)
    if program.packages:
        _run([find_uv_bin(), "pip", "install", "--python", "env/bin/python", *program.packages], folder)
    return ["env/bin/python", program.file]


def take_readings(program):
    """Returns the turns at which readings were taken, and each resource's values at them."""
    with tempfile.TemporaryDirectory() as folder:
        command = _build(program, Path(folder))
        count = [str(program.turns * LONGER)] if program.form == "iterations" else []
        said = _run(command + count, folder, **EXACT)
    rows = [line.split()[1:] for line in said.splitlines() if line.startswith("reading ")]
    if len(rows) < READINGS * LONGER:
        raise ValueError(f"The loop of {program.file} makes fewer turns than programs.yaml says.")
    turns, *columns = np.array(rows, dtype=float).T
    return turns, dict(zip(NOISE, columns, strict=True))


def judge(turns, series, length):
    """Returns the truth: the resource that grows, if any, with its rate for each turn."""
    own, rest = turns <= length, turns > length
    # The slope's lower bound decides, because a sawtooth or another thread's buffers tilt the slope itself.
    grows = [
        name
        for name, values in series.items()
        if theilslopes(values[rest], turns[rest], CONFIDENCE).low_slope * np.ptp(turns[rest]) > NOISE[name]
    ]
    fits = {
        name: [round(float(theilslopes(series[name][part], turns[part]).slope), 2) for part in (own, rest)]
        for name in {"heap", *grows}
    }
    if not grows:
        return {"resource": None, "per_turn": 0, "fits": fits}
    handles = [
        name for name in grows if name in ("fd", "thread")
    ]  # the memory behind a handle is its symptom
    resource = max(handles or grows, key=lambda name: fits[name][1])
    early, late = np.sum([fits[name] for name in ([resource] if handles else grows)], axis=0).round(2)
    if abs(early - late) > MAX_DISAGREEMENT * late:
        raise ValueError(f"There is no steady rate: {resource} grows by {early} a turn, and later by {late}.")
    return {"resource": resource, "per_turn": float(late), "fits": dict(sorted(fits.items()))}


def measure(program):
    system = f"Python {platform.python_version()}, glibc {platform.libc_ver()[1]}, {platform.machine()}"
    return judge(*take_readings(program), program.turns) | {"measured_on": system}
