import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from uv import find_uv_bin

from tests.doubles.build import CUDA, Doubles

Results = dict[tuple[str, str], dict[str, Any]]


@pytest.fixture(scope="session")
def doubles(tmp_path_factory: pytest.TempPathFactory) -> Doubles:
    return Doubles(tmp_path_factory.mktemp("doubles"))


@pytest.fixture
def wheels(tmp_path: Path) -> Callable[..., Path]:
    """Unpacks wheels from the package index, without their dependencies, and returns the folder."""

    def unpack(*requirements: str) -> Path:
        command = [find_uv_bin(), "pip", "install", "-q", "--no-deps", "--python", sys.executable]
        subprocess.run([*command, "--target", tmp_path / "wheels", *requirements], check=True, timeout=300)
        return tmp_path / "wheels"

    return unpack


@pytest.fixture
def run_cases(run: Callable[..., Any]) -> Callable[..., Results]:
    """Runs bundled cases for leaks, with no GPU, and returns the results by case and by version of `axis`."""

    def run_all(axes: dict[str, Any], axis: str, cases: list[str | dict[str, Any]], **more: Any) -> Results:
        named = [{"name": case} if isinstance(case, str) else case for case in cases]
        entries = [{"gpu": False, "measure": ["leak"], **case} for case in named]
        ran = run({"axes": axes, "cases": entries, **more})
        return {(result["case"], result["cell"][axis]): result for result in ran.results}

    return run_all


@pytest.fixture
def run_on_doubles(run_cases: Callable[..., Results], doubles: Doubles) -> Callable[..., Results]:
    """Runs cases with each version of `axis` in a given folder, over the double of CUDA."""

    def run(axis: str, folders: dict[str, Path], cases: list[str | dict[str, Any]]) -> Results:
        sources = {"cuda": {CUDA: doubles.cuda()}, axis: folders}
        axes = {
            name: {"versions": {version: {"path": str(folder)} for version, folder in versions.items()}}
            for name, versions in sources.items()
        }
        return run_cases(axes, axis, cases, overrule=["all"])  # one CUDA serves every double

    return run
