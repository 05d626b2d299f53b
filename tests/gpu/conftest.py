"""These tests need a GPU. Most run in Docker containers; see docs/development.md for the settings."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.spec.reader import read_matrix

CASES = Path(__file__).parent / "cases"
OFFLINE = ["--offline"] if os.environ.get("LEAKMATRIX_TEST_OFFLINE") else []


def listed(variable, published):
    """Returns the published versions, unless the variable names folders: 9.14=/opt/a,9.19=/opt/b."""
    pairs = [pair.split("=") for pair in os.environ.get(variable, "").split(",") if pair]
    return {"versions": {version: {"path": path} for version, path in pairs}} if pairs else published


def line_of(file, call):
    lines = Path(CASES, file).read_text().splitlines()
    return f"{file}:{next(number for number, line in enumerate(lines, 1) if call in line)}"


def finding(result):
    """Returns the object of a result's only finding, the line that made it, and whether it is destroyed."""
    causes = [leak for leak in result["leaks"] if not leak["symptom_of"]]
    assert len(causes) == 1, result["reason"]
    return causes[0]["object"], causes[0]["source_line"], causes[0]["destroyed"]


@pytest.fixture
def on_gpu(run, base_image, tmp_path, request):
    """Runs a matrix beside the files of cases/. With LEAKMATRIX_TEST_KEEP, its run folder is kept there."""
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)

    def run_in_docker(matrix, *args):
        ran = run({"base": base_image, **matrix}, *OFFLINE, *args, engine="docker")
        keep(ran.folder, request)
        assert ran.run["trusted"], [control["reason"] for control in ran.run["controls"]]
        return ran

    return run_in_docker


@pytest.fixture
def with_installed(write, tmp_path, request):
    """Runs a matrix on the local engine, with the framework that is installed beside pytest."""
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)

    def run_locally(framework, matrix):
        found = importlib.util.find_spec(framework) or pytest.skip(f"needs {framework}")
        env = {"PYTHONPATH": str(Path(found.origin).parent.parent), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        env |= {name: os.environ[name] for name in ("PYTHONPYCACHEPREFIX",) if name in os.environ}
        cases = [case | {"env": env | case.get("env", {})} for case in matrix["cases"]]
        options = RunOptions(engine="local", controls=False, out=tmp_path / "reports")
        results = run_matrix(read_matrix(write("matrix.yaml", matrix | {"cases": cases})), options).results
        keep(options.out, request)
        return results

    return run_locally


def keep(folder, request):
    if kept := os.environ.get("LEAKMATRIX_TEST_KEEP"):
        shutil.copytree(folder, Path(kept, request.node.name), dirs_exist_ok=True)
