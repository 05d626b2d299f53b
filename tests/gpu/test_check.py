"""`check` and a repro bundle on programs that use the GPU, in the environment that is active."""

import json
import shutil

import pytest

from tests.app.test_repro import run_bundle
from tests.app.test_repro_rates import compared
from tests.gpu.conftest import CASES

pytestmark = pytest.mark.gpu

SCRIPT = """\
import torch

seen = []
for _ in range(2000):
    seen.append(torch.ones(16 << 10, device="cuda"))
    seen[-1].sum().item()
"""


def first_leak(done):
    assert done.returncode == 1, done.stdout + done.stderr
    return json.loads(done.stdout)["results"][0]["leaks"][0]


def test_a_cu_file_is_built_with_the_installed_nvcc(cli, tmp_path):
    shutil.which("nvcc") or pytest.skip("needs nvcc")
    shutil.copy(CASES / "kernel.cu", tmp_path)
    leak = first_leak(cli("check", "--json", "kernel.cu"))
    assert (leak["resource"], leak["per_iteration"], leak["source_line"]) == ("device", 1024, "kernel.cu:8")


def test_a_script_keeps_tensors(cli, write):
    pytest.importorskip("torch")
    write("train.py", SCRIPT)
    leak = first_leak(cli("check", "--json", "train.py"))
    assert (leak["pool"], leak["object"], leak["holder"]) == ("torch", "torch.Tensor", "train.seen (list)")
    assert leak["per_iteration"] == pytest.approx(64 << 10, rel=0.05)


def test_a_bundle_reads_the_pools_own_counter(with_installed, write, cli, tmp_path):
    write("train.py", SCRIPT)
    with_installed("torch", {"cases": [{"path": "train.py"}]})
    done = cli("repro", "train", "--to", tmp_path / "bundle")
    assert done.returncode == 0, done.stderr
    text = run_bundle(tmp_path / "bundle")
    rates = compared(text).get("GPU memory in PyTorch's pool")
    assert rates == pytest.approx([64 << 10, 64 << 10], rel=0.05), text
