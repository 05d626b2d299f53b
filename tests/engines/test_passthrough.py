"""The choice among the ways to a GPU. Whether a way works only shows on a host that has one."""

import ctypes
import os
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import docker
import pytest

from leakmatrix.engines.api import BaseImageSpec, Sandbox
from leakmatrix.engines.docker import daemon, passthrough
from leakmatrix.engines.docker.engine import DockerEngine
from leakmatrix.engines.gpus import Gpu, discover
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.probe import kit
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins
from tests.stacks.supplies import library

GPU = Gpu(1, "GPU-abc", "a model", "580.1", "13.0", "9.0", minor=3)
TOOLKIT, NODES = "the NVIDIA container toolkit", "device nodes"


@pytest.mark.parametrize(
    ("arch", "info", "order"),
    [
        ("x86_64", {}, [TOOLKIT, NODES]),
        ("x86_64", {"CDISpecDirs": ["/etc/cdi"]}, ["CDI", "CDI by index", TOOLKIT, NODES]),
        ("jetson", {"CDISpecDirs": []}, ["the NVIDIA runtime", TOOLKIT, NODES]),
    ],
)
def test_the_ways_are_tried_best_first(arch, info, order, monkeypatch, tmp_path):
    monkeypatch.setattr(passthrough, "host_arch", lambda: arch)
    assert list(passthrough.ways(GPU, info, Cache(tmp_path))) == order


def test_each_way_asks_for_the_one_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(passthrough, "driver_folder", lambda cache: tmp_path)
    ways = passthrough.ways(GPU, {"CDISpecDirs": ["/etc/cdi"]}, Cache(tmp_path))
    requests = [ways[name]().settings["device_requests"][0] for name in ("CDI", "CDI by index", TOOLKIT)]
    assert [(r["Driver"], r["DeviceIDs"], r["Count"], r["Capabilities"]) for r in requests] == [
        ("cdi", ["nvidia.com/gpu=GPU-abc"], 0, []),
        ("cdi", ["nvidia.com/gpu=1"], 0, []),
        ("", ["GPU-abc"], 0, [["gpu"]]),
    ]
    present = {f"/dev/nvidia{name}" for name in ("0", "1", "3", "ctl", "-uvm", "-modeset")}
    monkeypatch.setattr(os.path, "exists", present.__contains__)
    assert ways[NODES]().settings["devices"] == ["/dev/nvidia3", "/dev/nvidiactl", "/dev/nvidia-uvm"]


def test_only_the_drivers_own_libraries_are_taken_from_the_host(tmp_path):
    folder = library(tmp_path / "host", 0) / "lib"
    driver = ["libcuda.so.580.1", "libnvidia-ml.so.580.1", "libnvidia-ptxjitcompiler.so.580.1"]
    for name in [*driver, "libcudart.so.13", "libcudnn.so.9", "libc.so.6", "libnvidia-glcore.so.580.1"]:
        shutil.copy(folder / "libwork.so", folder / name)
    (folder / "libcuda.so.1").symlink_to("libcuda.so.580.1")
    script = (
        "import ctypes, sys; from leakmatrix.engines.docker import passthrough as p;"
        "ctypes.CDLL(sys.argv[1]); print(p.driver_folder(p.Cache(sys.argv[2])), end='')"
    )
    copy = subprocess.check_output([sys.executable, "-c", script, folder / driver[1], tmp_path], text=True)
    assert sorted(os.listdir(copy)) == ["libcuda.so.1", *driver]
    assert ctypes.CDLL(f"{copy}/libcuda.so.1").work


@pytest.mark.docker
def test_a_daemon_without_the_toolkit_gets_the_nodes(
    client, slim_image, cache, tmp_path, monkeypatch, caplog
):
    if discover()[0]:
        pytest.skip("needs a host without a GPU")
    monkeypatch.setattr(passthrough, "driver_folder", lambda cache: tmp_path)
    caplog.set_level("INFO", "leakmatrix")
    ours = {"label": [f"{name}={value}" for name, value in daemon.labels("cell").items()]}
    with closing(DockerEngine(Cache(), Pins(Cache(), {}, offline=True))) as engine:
        mounts = {"probe": kit.probe_folder(Cache())}
        with engine.open(Sandbox(engine.base(BaseImageSpec(slim_image)), mounts, GPU, 256 << 20)):
            (cell,) = client.containers.list(all=True, filters=ours)
    wanted = {
        "LD_LIBRARY_PATH=/leakmatrix/driver",
        "CUDA_VISIBLE_DEVICES=GPU-abc",
        "NVIDIA_VISIBLE_DEVICES=void",
    }
    assert wanted <= set(cell.attrs["Config"]["Env"])
    assert "through device nodes" in caplog.text


@pytest.mark.docker
@pytest.mark.parametrize(("honoured", "way"), [(None, NODES), ("cdi", "CDI")])
def test_podman_is_not_taken_at_its_word(
    honoured, way, client, slim_image, cache, tmp_path, monkeypatch, caplog
):
    """Docker stands in for Podman: it drops each request for a GPU, or from 5.4 on honours one for CDI."""
    create, containers = docker.APIClient.create_container_from_config, docker.APIClient.containers

    def create_as_podman(api, config, *rest):
        requests = config["HostConfig"].pop("DeviceRequests", ())
        if any(request["Driver"] == honoured for request in requests):
            node = {"PathOnHost": "/dev/null", "PathInContainer": "/dev/nvidiactl", "CgroupPermissions": "rw"}
            config["HostConfig"]["Devices"] = [node]
        return create(api, config, *rest)

    def list_as_podman(api, *, filters, **options):
        assert "dead" not in filters.get("status", ()), "unknown container state"
        return containers(api, filters=filters, **options)

    version = client.version() | {"Components": [{"Name": "Podman Engine"}]}
    monkeypatch.setattr(docker.APIClient, "version", lambda *_, **__: version)
    monkeypatch.setattr(docker.APIClient, "create_container_from_config", create_as_podman)
    monkeypatch.setattr(docker.APIClient, "containers", list_as_podman)
    monkeypatch.setattr(passthrough, "driver_folder", lambda cache: tmp_path)
    caplog.set_level("INFO", "leakmatrix")
    ours = {"label": [f"{name}={value}" for name, value in daemon.labels("cell").items()]}
    with closing(DockerEngine(Cache(), Pins(Cache(), {}, offline=True))) as engine:
        mounts = {"probe": kit.probe_folder(Cache())}
        with engine.open(Sandbox(engine.base(BaseImageSpec(slim_image)), mounts, GPU, 256 << 20)):
            assert len(client.containers.list(filters=ours, sparse=True)) == 1
    assert f"Containers get their GPU through {way}" in caplog.messages


def test_an_orin_is_asked_for_by_its_index_and_never_by_its_nodes(monkeypatch, tmp_path):
    monkeypatch.setattr(passthrough, "host_arch", lambda: "jetson")
    orin = replace(GPU, index=0, uuid="36baf986-26a8-5222-9d8b-823b8d8f2e9a")
    ways = passthrough.ways(orin, {"CDISpecDirs": ["/etc/cdi"]}, Cache(tmp_path))
    assert ways["CDI"]().settings["device_requests"][0]["DeviceIDs"] == ["nvidia.com/gpu=0"]
    assert ways[TOOLKIT]().settings["device_requests"][0]["DeviceIDs"] == ["0"]
    assert ways[TOOLKIT]().env["NVIDIA_VISIBLE_DEVICES"] == "0"
    with pytest.raises(LeakmatrixError, match="Install nvidia-container-toolkit"):
        ways[NODES]()
