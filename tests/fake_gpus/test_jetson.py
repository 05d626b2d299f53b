"""A Jetson, as NVIDIA's sources describe it. No real one has run these tests."""

import os
import platform
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from leakmatrix.engines.gpus import Gpu, discover
from leakmatrix.execute.host import static_skip_reason
from leakmatrix.plan.jobs import make_plan
from leakmatrix.probe.cell import environment
from leakmatrix.spec.reader import read_matrix
from leakmatrix.stacks import target
from tests.fake_gpus.library import FakeGpus

ORIN_UUID = "36baf986-26a8-5222-9d8b-823b8d8f2e9a"
ORIN = Gpu(0, ORIN_UUID, "Orin (nvgpu)", "540.4.0", "12.6", "8.7", None)
THOR = Gpu(0, f"GPU-{ORIN_UUID}", "NVIDIA Thor", "580.00", "13.0", "11.0", None)
XAVIER = Gpu(0, "3a3a3a3a-3a3a-3a3a-3a3a-3a3a3a3a3a3a", "Xavier", "L4T 35.4.1", "11.4", "7.2", None)
USE = """
import json, sys
from dataclasses import asdict
from leakmatrix.engines import api, gpus
from leakmatrix.probe.cell import device, procfs
from leakmatrix.stacks import target

target._TEGRA_RELEASE = sys.argv[1]
(gpu,), _ = gpus.choose_gpus("all")
with gpus.disturbances(gpu) as found:
    gauge, procfs.meminfo = device.DeviceGauge(gpu.uuid), {"NvMapMemUsed": 4096}.get
    gauge.reset()
print(json.dumps({
    "gpu": asdict(gpu),
    "visible": api.cell_environment(gpu)["CUDA_VISIBLE_DEVICES"],
    "named": [gpus.choose_gpus(word)[0] == [gpu] for word in ("0", gpu.uuid, "GPU-" + gpu.uuid[:4])],
    "trouble": [*found, gpus.loss(gpu)],
    "used": gauge.used([]),
}))
"""
WORKS = {"visible": "0", "named": [True] * 3, "trouble": [None], "used": 4096}


@pytest.fixture
def l4t(write, monkeypatch):
    def install(release):
        major, _, revision = release.partition(".")
        file = write("nv_tegra_release", f"# R{major} (release), REVISION: {revision}, GCID: 38968081\n")
        monkeypatch.setattr(target, "_TEGRA_RELEASE", str(file))
        return file

    return install


def build_driver(folder):
    folder.mkdir(parents=True, exist_ok=True)
    source, flags = Path(__file__).with_name("cuda.c"), ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]
    subprocess.run(["gcc", *flags, "-o", folder / "libcuda.so.1", source], check=True)


@pytest.mark.parametrize("has_nvml", [False, True])
def test_the_driver_describes_a_gpu_that_nvml_cannot(has_nvml, l4t, tmp_path):
    fake = FakeGpus(tmp_path, "Xavier")
    fake.describe(tegra="", vague="", driver="N/A")
    if not has_nvml:
        if discover()[0]:
            pytest.skip("needs a host without NVML")
        (tmp_path / "libnvidia-ml.so.1").unlink()
    build_driver(tmp_path)
    assert fake.python(USE, l4t("35.4.1"), CUDA_VISIBLE_DEVICES="") == WORKS | {"gpu": vars(XAVIER)}


def test_an_orin_is_used_although_its_uuid_has_no_prefix(l4t, tmp_path):
    fake = FakeGpus(tmp_path, ORIN.model)
    fake.describe(tegra="", uuid=ORIN_UUID, driver="N/A")
    seen = fake.python(USE, l4t("36.3.0"))
    gpu = seen.pop("gpu")
    assert (seen, gpu["uuid"], gpu["driver"]) == (WORKS, ORIN_UUID, "L4T 36.3.0")


@pytest.mark.parametrize(
    "place",
    [
        f"usr/lib/{platform.machine()}-linux-gnu/nvidia",
        f"usr/lib/{platform.machine()}-linux-gnu/tegra",
        "opt/nvidia/l4t-gpu-libs",
        "opt/nvidia/l4t-gpu-libs/openrm",
    ],
)
def test_a_case_links_and_loads_the_driver_in_a_jetsons_folders(place, tmp_path, write, monkeypatch):
    build_driver(tmp_path / "root" / place)
    if place.endswith("openrm"):  # Thor has Orin's driver as well, and tells its loader which to take.
        write("root/opt/nvidia/l4t-gpu-libs/nvgpu/libcuda.so.1", "not for this GPU")
        write("root/etc/ld.so.conf.d/nvidia.conf", f"# the driver\n{tmp_path}/root/{place}\n")
    monkeypatch.setattr(environment, "_ROOT", str(tmp_path / "root"))
    monkeypatch.setattr(environment, "_SYSTEM_FOLDERS", ())
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    layout = SimpleNamespace(folders=[], in_image=["libcuda.so.1"], modules={}, env={})
    env = environment.CellEnvironment(layout, str(tmp_path / "cell")).environment(dict(os.environ))
    source = write("case.c", "int cuInit(unsigned);\nint main(void) { return cuInit(0); }\n")
    subprocess.run(["gcc", source, "-lcuda", "-o", tmp_path / "case"], env=env, check=True)
    subprocess.run([tmp_path / "case"], env=env, check=True)


def skip_reasons(file, gpu):
    return [(job, static_skip_reason(job, [gpu], "", "docker")) for job in make_plan(read_matrix(file)).jobs]


@pytest.mark.parametrize(
    ("release", "gpu", "stack"),
    [
        ("36.4.3", ORIN, {"cuda": "12.6", "cudnn": "9.3", "tensorrt": "10.3", "vpi": "3.2"}),
        ("38.4.0", THOR, {"cuda": "13.0", "cudnn": "9.12", "tensorrt": "10.13", "vpi": "4.0"}),
    ],
)
def test_the_default_matrix_runs_every_case_on_the_hosts_own_jetpack(release, gpu, stack, l4t):
    l4t(release)
    jobs = skip_reasons(Path(__file__).parents[2] / "matrix.yaml", gpu)
    runnable = [job for job, why in jobs if not why]
    assert {job.case.name for job in runnable} == {job.case.name for job, _ in jobs}
    assert {item for job in runnable for item in job.stack.items()} == set(stack.items())


def test_a_jetpack_axis_runs_only_the_hosts_line_whatever_its_driver_is_called(l4t, write):
    l4t("35.4.1")
    file = write("matrix.yaml", "axes: {jetpack: [4.6, 5.1, 5.1.2, 6.2]}\ncases: [{name: cuda_stream}]")
    reasons = {job.cell["jetpack"]: why for job, why in skip_reasons(file, XAVIER)}
    assert [version for version, why in reasons.items() if not why] == ["5.1", "5.1.2"]
    assert "needs Jetson Linux (L4T) 32, and this host has 35.4.1" in reasons["4.6"]


def test_a_users_own_build_is_not_tied_to_a_release(l4t, write):
    l4t("36.4.3")
    write("own/lib/empty", "")
    axes = "axes: {cuda: [12.6], cudnn: {versions: {9.12: {path: own}, 9.20: {}}}}"
    jobs = skip_reasons(write("matrix.yaml", f"{axes}\ncases: [cudnn_handle]"), ORIN)
    assert {job.cell["cudnn"] for job, why in jobs if not why} == {"9.12"}
