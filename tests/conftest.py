"""Fixtures that all tests share."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from leakmatrix.engines.gpus import discover
from tests import docker_base, forked

# Real libraries are large, so every test and every test run shares one cache.
os.environ.setdefault(
    "LEAKMATRIX_CACHE", os.path.join(tempfile.gettempdir(), f"leakmatrix-tests-{os.getuid()}")
)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not discover()[0]:
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(autouse=True)
def own_locks(request, tmp_path_factory, monkeypatch):
    """Tests that run side by side do not queue behind each other's timing rounds; a real GPU is shared."""
    if not request.node.get_closest_marker("gpu"):
        monkeypatch.setenv("LEAKMATRIX_LOCKS", str(tmp_path_factory.mktemp("locks")))


@pytest.fixture
def cli(tmp_path, request):
    """Runs the command line, by default in the test's own folder. With `env` or a GPU, it starts afresh."""

    def run(*args, cwd=tmp_path, env=None):
        command = [sys.executable, "-m", "leakmatrix", *map(str, args)]
        environment = os.environ | {"COLUMNS": "160"} | (env or {})
        if env is None and not request.node.get_closest_marker("gpu"):
            return forked.run(command[3:], cwd, environment, timeout=570)
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=570)

    return run


@pytest.fixture
def write(tmp_path):
    """Writes files into the test's folder: text as it is, and a mapping as YAML."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return path

    return write_file


class Ran:
    """A finished `run --json`."""

    def __init__(self, process, out):
        assert "Traceback" not in process.stderr, process.stderr
        assert process.stdout, process.stderr
        self.code, self.stderr = process.returncode, process.stderr
        self.run = json.loads(process.stdout)
        self.results = self.run["results"]
        self.folder = Path(out, self.run["id"])

    def one(self, case=None, **cell):
        found = [r for r in self.results if case in (None, r["case"]) and cell.items() <= r["cell"].items()]
        assert len(found) == 1, self.results
        return found[0]


@pytest.fixture
def run(cli, write, tmp_path):
    """Writes a matrix, if one is given, and runs it."""

    def run_matrix(matrix=None, *args, engine="local", env=None):
        if matrix is not None:
            write("matrix.yaml", matrix)
        return Ran(cli("run", "--json", "--engine", engine, *args, env=env), tmp_path / "reports")

    return run_matrix


@pytest.fixture
def judge_script(run, write):
    """Runs this source as a plain script, and returns its result."""

    def judge(source, python=sys.executable):
        write("app.py", source)
        return run({"cases": [{"name": "app", "command": [python, "app.py"], "gpu": False}]}).one()

    return judge


@pytest.fixture(scope="session")
def base_image():
    """An image with Python and g++. In CI a missing Docker fails the test; elsewhere it skips it."""
    try:
        return docker_base.ensure()
    except docker_base.Unavailable as problem:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(problem))
