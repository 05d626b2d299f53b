"""A served PyTorch model that keeps its outputs leaks in PyTorch's pool."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu


def test_tensors_that_a_server_keeps_are_a_leak_in_the_pool(with_installed, tmp_path):
    shutil.copy(Path(__file__).parent.parent / "drivers/servers/ask.py", tmp_path)
    case = {"serve": "python3 model_server.py {port}", "load": "python3 -S ask.py {port} {iterations}"}
    cases = [
        case | {"name": name, "iterations": 1024, "env": {"KEEP": keep}}
        for name, keep in (("leaking", "1"), ("tidy", ""))
    ]
    leaking, tidy = with_installed("torch", {"cases": cases})
    assert leaking.status == "leak", leaking.reason
    leak = leaking.leaks[0]
    assert (leak.resource, leak.pool) == ("device", "torch"), leaking.reason
    assert leak.per_iteration == pytest.approx(64 << 10, rel=0.02)
    assert (leak.object, leak.holder) == ("torch.Tensor", "model_server.outputs (list)"), leaking.reason
    assert "output = model(" in leak.python_line
    assert tidy.status in ("clean", "bounded"), tidy.reason
