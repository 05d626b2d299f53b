"""The adapters' manners, against doubles of the frameworks. The real ones run in benchmarks/frameworks."""

import subprocess
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import pytest

from leakmatrix.probe.agent import pools


class Cuda:
    """A double of torch.cuda with two GPUs."""

    def __init__(self):
        self.started, self.backend, self.history, self.blocks = True, "native", None, []
        self.memory = self

    def is_initialized(self):
        return self.started

    def get_allocator_backend(self):
        return self.backend

    def device_count(self):
        return 2

    def memory_stats_as_nested_dict(self, index):
        assert self.started
        return {
            "allocated_bytes": {"all": {"current": 512 << index}},
            "reserved_bytes": {"all": {"current": 4096}},
        }

    def host_memory_stats_as_nested_dict(self):
        return {"allocated_bytes": {"current": 8192}, "active_bytes": {"current": 1024}}

    def _record_memory_history(self, enabled, **_):
        self.history = enabled

    def _snapshot(self):
        return {"segments": [{"blocks": self.blocks}]}

    def allocate(self, size, line):
        frames = [{"filename": "/site/torch/nn.py", "line": 9}, {"filename": "/app/a.py", "line": line}]
        self.blocks.append({"state": "active_allocated", "size": size, "frames": frames})


@pytest.fixture
def torch(monkeypatch):
    for adapter in pools.ADAPTERS:
        monkeypatch.delitem(sys.modules, adapter.module, raising=False)
    module = ModuleType("torch")
    module.cuda, module.__version__ = Cuda(), "2.13.0+cu130"
    module._C = SimpleNamespace(_cuda_isHistoryEnabled=lambda: bool(module.cuda.history))
    monkeypatch.setitem(sys.modules, "torch", module)
    return module


def levels(*fields):
    return {level["resource"]: tuple(level.get(name) for name in fields) for level in pools.read()}


def test_no_framework_is_imported(tmp_path):
    for adapter in pools.ADAPTERS:
        (tmp_path / f"{adapter.module}.py").write_text("print('imported')")
    code = "from leakmatrix.probe.agent import pools; pools.start_tracing(bool); print(pools.read())"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "[]\n"


def test_a_gpu_that_has_not_started_is_left_alone(torch):
    torch.cuda.started = False
    assert pools.read() == []


def test_a_framework_is_not_read_while_it_is_being_imported(torch):
    torch.__spec__ = ModuleSpec("torch", None)
    torch.__spec__._initializing = True
    assert pools.read() == []


def test_gpus_are_summed(torch):
    assert levels("live", "reserved") == {"device": (1536, 8192), "pinned": (1024, 8192)}


def test_a_pinned_counter_that_never_falls_is_not_believed(torch):
    torch.__version__ = "2.11.0"
    assert levels("live", "reserved")["pinned"] == (None, 8192)


def test_another_allocator_and_an_exception_are_problems(torch):
    torch.cuda.backend, torch.cuda.host_memory_stats_as_nested_dict = "pluggable", dict
    problems = levels("problem")
    assert "pluggable" in problems["device"][0] and "KeyError" in problems["pinned"][0]


def test_a_trace_tells_the_working_set_from_what_is_kept(torch):
    pools.start_tracing(lambda file: file.startswith("/app/"))
    torch.cuda.allocate(1 << 20, line=3)
    pools.read()
    for _ in range(5):
        torch.cuda.allocate(512, line=4)
        pools.read()
    found = [
        (line["file"], line["line"], line["gained"], line["more_blocks"]) for line in pools.stop_tracing()
    ]
    assert found == [("/app/a.py", 4, 2560, 5), ("/app/a.py", 3, 0, 0)]
    assert torch.cuda.history is None


def test_a_snapshot_does_not_make_pytorch_import_its_compiler(torch):
    lazily_imported, snapshots = [], []
    torch.__getattr__ = lazily_imported.append
    torch.cuda._snapshot = lambda: snapshots.append(torch._inductor) or {"segments": []}
    pools.start_tracing(bool)
    pools.stop_tracing()
    assert snapshots and "_inductor" not in [*lazily_imported, *vars(torch)]


def test_the_programs_own_history_is_left_on(torch):
    torch.cuda.history = "all"
    pools.start_tracing(bool)
    pools.stop_tracing()
    assert torch.cuda.history == "all"
