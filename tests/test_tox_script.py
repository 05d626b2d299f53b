"""scripts/tox installs tox for a Python that lacks what Debian and Ubuntu package apart."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]


@pytest.mark.index
@pytest.mark.slow
@pytest.mark.parametrize("has_pip", [True, False])
def test_it_needs_no_ensurepip(has_pip, write, tmp_path):
    if not has_pip and not shutil.which("apt-get"):
        pytest.skip("needs apt")
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(CHECKOUT / "scripts/tox", tmp_path / "scripts")
    write("missing/ensurepip.py", "raise ImportError")
    # Without site-packages, python3 has no pip.
    write("bin/python3", f'#!/bin/sh\nexec {sys.executable} {"" if has_pip else "-S"} "$@"\n').chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "PYTHONPATH": str(tmp_path / "missing")}
    printed = subprocess.check_output([script, "--version"], env=os.environ | env, text=True)
    assert f"from {tmp_path}/.tox/tox/" in printed
