"""The CUPTI that works is chosen, and one that fails is never blamed on the case. All are doubles."""

import os
import shutil
import sys
from dataclasses import replace

import pytest

from leakmatrix.cli import checks
from leakmatrix.engines.gpus import Gpu
from leakmatrix.model.cupti import CRASHED, NOT_AVAILABLE
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.probe.cupti import files, trial
from leakmatrix.probe.cupti.choice import choose
from leakmatrix.stacks.cache import Cache
from tests.fake_gpus.library import FakeGpus
from tests.probe.building import assert_leaks, assert_passes, fake_cupti

GPU = Gpu(0, "GPU-1", "GB10", "575.51", "12.9", "12.1", 0)
CRASH = "*(volatile int *)0 = 0"
BEHAVIOURS = {
    "works": "",
    "too old": "return 2",
    "busy": "return 39",
    "no driver": "return 999",
    "crashes": CRASH,
    "hangs": "pause()",
}


@pytest.fixture(scope="module")
def doubles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubles")
    return {name: fake_cupti(folder / name, statement) for name, statement in BEHAVIOURS.items()}


class Machine:
    """A host that has a driver, and only the copies of CUPTI that a test installs."""

    def __init__(self, folder, doubles):
        self.folder, self.doubles, self.wheels, self.fetched = folder, doubles, {}, []
        self.driver = self.put("driver/libcuda.so.1", "works")

    def put(self, name, behaviour):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(self.doubles[behaviour], self.folder / name)

    def toolkit(self, version, behaviour):
        return self.put(f"cuda-{version}/extras/CUPTI/lib64/libcupti.so.{version[:2]}", behaviour)

    def fetch(self, cache, cuda, machine, offline):
        self.fetched.append(cuda)
        if cuda not in self.wheels:
            raise LeakmatrixError("There is no network")
        return self.wheels[cuda]

    def choose(self, gpu=GPU):
        return choose(Cache(), gpu, {}, offline=False)

    @property
    def starts(self):
        return len((self.folder / "starts").read_text().split())


@pytest.fixture
def machine(tmp_path, doubles, monkeypatch):
    made = Machine(tmp_path, doubles)
    monkeypatch.setattr(files, "_TOOLKITS", f"{tmp_path}/cuda*")
    monkeypatch.setattr(files, "_SYSTEM_FOLDERS", [f"{tmp_path}/lib"])
    monkeypatch.setattr(files, "fetch", made.fetch)
    monkeypatch.setattr(files.site, "getsitepackages", lambda: [f"{tmp_path}/site"])
    monkeypatch.setattr(sys, "path", [path for path in sys.path if not os.path.isdir(f"{path}/nvidia")])
    monkeypatch.setenv("LD_LIBRARY_PATH", str(made.driver.parent))
    monkeypatch.setenv("FAKE_STARTS", str(tmp_path / "starts"))
    for name in ("CUDA_HOME", "LEAKMATRIX_CUPTI"):
        monkeypatch.delenv(name, raising=False)
    return made


def test_the_newest_that_the_driver_supports_comes_first(machine, tmp_path):
    old, newer, too_new, other = (machine.toolkit(v, "works") for v in ("12.1", "12.4", "12.10", "11.8"))
    wheel = machine.put("site/nvidia/cuda_cupti/lib/libcupti.so.12", "works")
    (tmp_path / "site/nvidia_cuda_cupti_cu12-12.9.79.dist-info").mkdir()
    (tmp_path / "cuda").symlink_to("cuda-12.1")
    unknown = machine.put("lib/libcupti.so.12", "works")
    assert [file.resolve() for file in files.installed("12.9")] == [wheel, unknown, newer, old, too_new]
    assert files.installed("11.8") == [other]


def test_one_start_of_cuda_serves_every_later_run_until_something_changes(machine, monkeypatch):
    machine.toolkit("12.0", "too old")
    right = machine.toolkit("12.9", "works")
    for _ in range(2):
        assert (machine.choose().source, machine.starts, machine.fetched) == (right, 1, [])
    machine.choose(replace(GPU, driver="575.57"))
    machine.choose(replace(GPU, model="H100"))
    monkeypatch.setattr(os, "getgroups", lambda: [4242])
    machine.choose()
    assert machine.starts == 4
    machine.toolkit("12.9", "crashes")
    assert machine.choose().error == CRASHED


def test_the_next_is_tried_when_one_fails_and_the_wheel_last(machine):
    first = machine.toolkit("12.8", "too old")
    machine.toolkit("12.4", "crashes")
    failed = machine.choose()
    assert (failed.file, failed.source, failed.error) == (None, first, 2)
    machine.wheels["12.9"] = wheel = machine.put("wheel/libcupti.so.12", "works")
    chosen = machine.choose()
    assert (chosen.source, chosen.error, machine.starts) == (wheel, 0, 3)
    assert list(chosen.file.parent.iterdir()) == [chosen.file]


def test_the_previous_major_version_is_the_last_resort(machine):
    _, newest = (machine.toolkit(version, "works") for version in ("11.2", "11.8"))
    assert (machine.choose().source, machine.fetched) == (newest, ["12.9"])


def test_a_transient_error_is_not_remembered(machine):
    machine.toolkit("12.9", "busy")
    assert [machine.choose().error, machine.choose().error, machine.starts] == [39, 39, 2]


def test_a_gpu_that_cuda_13_has_dropped_gets_the_cupti_of_cuda_12(machine):
    for capability in ("7.0", "7.5"):
        assert machine.choose(replace(GPU, driver_cuda="13.0", capability=capability)).error == NOT_AVAILABLE
    assert machine.fetched == ["12.9", "13.0"]


def test_a_cupti_that_hangs_is_given_up(machine, monkeypatch):
    machine.toolkit("12.9", "works")
    machine.choose()  # The probe is built by now.
    machine.toolkit("12.9", "hangs")
    monkeypatch.setattr(trial, "_TIMEOUT_S", 1)
    assert machine.choose().error == CRASHED


def test_a_host_without_cuda_leaves_the_answer_to_its_cells(machine):
    machine.toolkit("12.9", "no driver")
    machine.driver.write_bytes(b"")
    chosen = machine.choose()
    assert chosen.file and not chosen.error and not chosen.has_subscribed


def test_doctor_subscribes_each_time(machine, monkeypatch, tmp_path):
    def doctor():
        found = checks._check("cupti", lambda: checks._cupti([GPU], Cache()))
        return found.status, f"{found.detail}. {found.remedy}"

    file = machine.toolkit("12.4", "too old")
    status, text = doctor()
    assert status == "warning" and "error 2 (CUPTI_ERROR_INVALID_DEVICE)" in text and "older than" in text
    assert str(file) in text
    file = machine.toolkit("12.9", "works")
    assert doctor() == doctor() == ("ok", f"{file} subscribes on the GB10. ")
    assert machine.starts == 3


CASE = """
import ctypes, os, sys
ctypes.CDLL(os.environ["DRIVER"]).cuInit(0)
kept = []

def step(state):
    kept.append(bytes(5000))
"""


def run_with(subscribe, cases, write, doubles):
    folder = write("case.py", CASE).parent
    cupti = fake_cupti(folder / "cupti/libcupti.so", subscribe)
    env = {"DRIVER": str(doubles["works"]), "LEAKMATRIX_HOLDERS": "off"}
    matrix = {"cases": [case | {"env": env} for case in cases]}
    return FakeGpus(folder, "Orin").run(matrix, LEAKMATRIX_CUPTI=str(cupti))


def test_a_result_has_the_hosts_error_and_its_remedy(write, doubles):
    result = run_with("return 35", [{"path": "case.py", "iterations": 64}], write, doubles)["case"]
    assert_leaks(result, "heap", 5040)
    assert "error 35 (CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)" in result["reason"]
    assert "run as root" in result["reason"] and "event" in result["unwatched"]


def test_a_crash_that_happens_only_in_the_cell_is_not_the_cases(write, doubles):
    cases = [
        {"name": "steps", "path": "case.py", "iterations": 64},
        {"name": "program", "command": "python3 -S case.py"},
        {"name": "own crash", "command": "python3 -S case.py; kill -SEGV $$"},
    ]
    results = run_with(f'if (getenv("DRIVER")) {CRASH}', cases, write, doubles)
    assert_leaks(results["steps"], "heap", 5040)
    assert_passes(results["program"])
    for name in ("steps", "program"):
        assert "CUPTI crashed" in results[name]["reason"] and "/dev/nvgpu" in results[name]["reason"]
        assert "event" in results[name]["unwatched"]
    assert results["own crash"]["status"] == "failed"
