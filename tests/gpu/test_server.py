"""A served PyTorch model. It runs on the local engine, with the PyTorch that is installed beside pytest."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.spec.reader import read_matrix

pytestmark = pytest.mark.gpu
TESTS = Path(__file__).parent.parent


def test_tensors_that_a_server_keeps_are_a_leak_in_the_pool(write, tmp_path):
    torch = importlib.util.find_spec("torch") or pytest.skip("needs PyTorch")
    shutil.copy(TESTS / "gpu/cases/model_server.py", tmp_path)
    shutil.copy(TESTS / "drivers/servers/ask.py", tmp_path)
    env = {"PYTHONPATH": str(Path(torch.origin).parent.parent)}
    env |= {name: os.environ[name] for name in ("PYTHONPYCACHEPREFIX",) if name in os.environ}
    case = {"serve": "python3 model_server.py {port}", "load": "python3 -S ask.py {port} {iterations}"}
    cases = [
        case | {"name": name, "iterations": 1024, "env": env | {"KEEP": keep}}
        for name, keep in (("leaking", "1"), ("tidy", ""))
    ]
    options = RunOptions(engine="local", controls=False, out=tmp_path / "reports")
    leaking, tidy = run_matrix(read_matrix(write("matrix.yaml", {"cases": cases})), options).results
    assert leaking.status == "leak", leaking.reason
    leak = leaking.leaks[0]
    assert (leak.resource, leak.pool) == ("device", "torch"), leaking.reason
    assert leak.per_iteration == pytest.approx(64 << 10, rel=0.02)
    assert (leak.object, leak.holder) == ("torch.Tensor", "model_server.outputs (list)"), leaking.reason
    assert "output = model(" in leak.python_line
    assert tidy.status in ("clean", "bounded"), tidy.reason
