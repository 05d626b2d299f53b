"""Starts leakmatrix in the background, and watches what it and its cases do."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import docker
import pytest

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.engines.docker.daemon import OWNER
from leakmatrix.spec.reader import read_matrix

ENGINES = ["local", pytest.param("docker", marks=pytest.mark.docker)]
# Where the installed packages have no bytecode, compiling them takes most of each process's time.
_BYTECODE = os.path.join(tempfile.gettempdir(), f"leakmatrix-tests-bytecode-{os.getuid()}")
_SETTINGS = {"COLUMNS": "200", "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _BYTECODE}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def processes_with(variable):
    """The command lines of the processes that have inherited NAME=VALUE."""
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if variable.encode() in file.read_bytes().split(b"\0"):
                found.append(file.with_name("cmdline").read_text(errors="replace"))
    return found


def containers_of(pid):
    """A runner's containers, each with its processes as text. Other runners may be at work beside it."""
    with closing(docker.from_env().api) as api:
        listed = api.containers(all=True, filters={"label": OWNER})
        own = [each | {"Processes": ""} for each in listed if each["Labels"][OWNER].endswith(f" {pid}")]
        for each in own:
            with suppress(docker.errors.APIError):  # it is not running
                each["Processes"] = str(api.top(each["Id"]))
    return own


def measure(file, progress=None, **options):
    """Runs a matrix in this process, which spares the imports, and by default without self-checks."""
    defaults = {"out": file.parent / "reports", "engine": "local", "controls": False}
    return run_matrix(read_matrix(file), RunOptions(**defaults | options), progress)


class Background:
    """A Python module that runs as a process of its own."""

    def __init__(self, folder, log, *args, env=None):
        self._log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *map(str, args)],
                cwd=folder,
                env=os.environ | _SETTINGS | (env or {}),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.pid = self.process.pid

    @property
    def output(self):
        return self._log.read_text()

    def says(self, text):
        wait_for(lambda: text in self.output or self.process.poll() is not None)
        assert text in self.output, self.output

    def wait(self):
        return self.process.wait(180)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()


@pytest.fixture
def background(tmp_path, tmp_path_factory):
    """Starts modules in the test's folder, and ends them after the test."""
    started, logs = [], tmp_path_factory.mktemp("logs")

    def start(*args, env=None):
        started.append(Background(tmp_path, logs / str(len(started)), *args, env=env))
        return started[-1]

    yield start
    for each in reversed(started):
        each.stop()


class Journal:
    """Makes cases of journal_case.py, and reads what they wrote."""

    def __init__(self, cases, folder):
        shutil.copy(Path(__file__).with_name("journal_case.py"), cases)
        self._folder = folder
        self._file = folder / "journal"
        self._file.touch()

    def case(self, name, *, held=False, wait=0, **settings):
        hold = self._folder / f"{name}.hold"
        if held:
            hold.touch()
        env = {"NAME": name, "JOURNAL": str(self._file), "HOLD": str(hold), "WAIT": str(wait)}
        return {
            "name": name,
            "path": "journal_case.py",
            "gpu": False,
            "iterations": 256,
            "env": env,
        } | settings

    def release(self, name="*"):
        for hold in self._folder.glob(f"{name}.hold"):
            hold.unlink()

    def entries(self, **wanted):
        lines = self._file.read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, lines) if wanted.items() <= entry.items()]

    def starts(self, **wanted):
        return self.entries(event="start", **wanted)

    def await_starts(self, count, **wanted):
        wait_for(lambda: len(self.starts(**wanted)) >= count)
        return self.starts(**wanted)

    def moments(self):
        """What was running at each start."""
        running = {}
        for entry in self.entries():
            if entry["event"] == "end":
                del running[entry["pid"]]
            else:
                running[entry["pid"]] = entry
                yield list(running.values())


@pytest.fixture
def journal(tmp_path, tmp_path_factory):
    made = Journal(tmp_path, tmp_path_factory.mktemp("journal"))
    yield made
    made.release()
