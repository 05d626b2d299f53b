"""These tests need a GPU. They run in Docker containers; see docs/development.md for the settings."""

import os
import shutil
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
OFFLINE = ["--offline"] if os.environ.get("LEAKMATRIX_TEST_OFFLINE") else []


def listed(variable, published):
    """Returns the published versions, unless the variable names folders: 9.14=/opt/a,9.19=/opt/b."""
    pairs = [pair.split("=") for pair in os.environ.get(variable, "").split(",") if pair]
    return {"versions": {version: {"path": path} for version, path in pairs}} if pairs else published


@pytest.fixture
def on_gpu(run, base_image, tmp_path, request):
    """Runs a matrix beside the files of cases/. With LEAKMATRIX_TEST_KEEP, its run folder is kept there."""
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)

    def run_matrix(matrix, *args):
        ran = run({"base": base_image, **matrix}, *OFFLINE, *args, engine="docker")
        if keep := os.environ.get("LEAKMATRIX_TEST_KEEP"):
            shutil.copytree(ran.folder, Path(keep, request.node.name), dirs_exist_ok=True)
        assert ran.run["trusted"], [control["reason"] for control in ran.run["controls"]]
        return ran

    return run_matrix
