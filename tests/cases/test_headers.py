"""The C++ cases compile against NVIDIA's real headers.

CUDA's come from the package index. The others may not be kept here: set LEAKMATRIX_TEST_HEADERS to a
folder of <library>-<version>/include folders, such as tensorrt-8.6/include, vpi-2.4/include and
cuda-13.0/include. NPP goes with the CUDA of its version, and the others with the newest CUDA there.
"""

import os
import subprocess
from pathlib import Path

import pytest

from leakmatrix.model import bundled
from leakmatrix.model.versions import sort_key

CASES = bundled.folder("cases")
OWN_HEADER = bundled.PACKAGE / "probe/include"
GIVEN = os.environ.get("LEAKMATRIX_TEST_HEADERS")
FOLDERS = sorted(Path(GIVEN).glob("*-*")) if GIVEN else []


def diagnostics(library: str, includes: list[Path]) -> str:
    """Returns what the compiler says about the library's cases."""
    sources = sorted((CASES / library).glob("*.cpp"))
    assert sources
    command = ["g++", "-std=c++17", "-Wall", "-Wextra", "-fsyntax-only", f"-I{OWN_HEADER}"]
    command += [f"-isystem{folder}" for folder in includes]
    return subprocess.run([*command, *sources], capture_output=True, text=True, timeout=120).stderr


@pytest.mark.index
@pytest.mark.parametrize(
    "projects",
    [
        ["nvidia-cuda-runtime-cu11==11.8.*", "nvidia-cuda-nvcc-cu11==11.8.*"],
        ["nvidia-cuda-runtime==13.0.*", "nvidia-cuda-crt==13.0.*"],
    ],
    ids=["11.8", "13.0"],
)
def test_cuda_cases_compile_against_the_wheels(wheels, projects):
    assert diagnostics("cuda", list(wheels(*projects).glob("nvidia/*/include"))) == ""


@pytest.mark.skipif(not GIVEN, reason="LEAKMATRIX_TEST_HEADERS is not set")
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_cases_compile_against_given_headers(folder):
    library, version = folder.name.split("-", 1)
    if library not in ("cuda", "npp"):
        version = max((f.name.removeprefix("cuda-") for f in folder.parent.glob("cuda-*")), key=sort_key)
    assert diagnostics(library, [folder / "include", folder.parent / f"cuda-{version}/include"]) == ""
