import json
import os
import sys
from contextlib import closing

import pytest

from leakmatrix.engines.api import BaseImageSpec, Sandbox
from leakmatrix.engines.choose import choose_engine
from leakmatrix.engines.docker import daemon, mounts
from leakmatrix.engines.docker.engine import DockerEngine
from leakmatrix.engines.docker.leftovers import leftovers
from leakmatrix.probe import kit
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins
from tests.engines.images import output
from tests.stacks.supplies import CALLS_LIBRARY, PASSWORD, case, library, rate

pytestmark = pytest.mark.docker

VIEWS_AN_ARRAY = """
import numpy
try:
    from cuda.core.experimental.utils import StridedMemoryView
except ImportError:
    from cuda.core.utils import StridedMemoryView


def step(state):
    StridedMemoryView(numpy.ones(1 << 20, numpy.uint8), -1)
"""

LOOKS_AROUND = """
import json, os, shutil, socket
status = dict(line.split(":\\t", 1) for line in open("/proc/self/status").read().splitlines())
print("saw", json.dumps({
    "capabilities": int(status["CapBnd"], 16),
    "no_new_privileges": status["NoNewPrivs"],
    "interfaces": [name for _, name in socket.if_nameindex() if name.startswith("e")],
    "writable": [path for path in ("/", "/leakmatrix/case", os.environ["CMAKE_PREFIX_PATH"], "/tmp")
                 if not os.statvfs(path).f_flag & os.ST_RDONLY],
    "user": os.getuid(),
    "compiler": shutil.which("gcc"),
    "proxies": [name for name in os.environ if "proxy" in name.lower()],
}))
"""


def own_containers(client):
    owner = daemon.labels("")[daemon.OWNER]
    return client.api.containers(all=True, filters={"label": f"{daemon.OWNER}={owner}"})


def engine_for(cache):
    return closing(DockerEngine(Cache(cache), Pins(Cache(cache), {}, offline=True)))


@pytest.mark.index
@pytest.mark.slow
def test_cuda_core_leaks_its_view_before_0_4(run, write, slim_image):
    write("view.py", VIEWS_AN_ARRAY)
    matrix = {
        "base": slim_image,
        "axes": {"cuda-core": {"pip": "cuda-core", "versions": ["0.3.2", "0.4.0"]}},
        "packages": ["numpy", "cuda-bindings==13.0.3"],
        "cases": [{"path": "view.py", "gpu": False}],
    }
    ran = run(matrix, engine="auto")
    assert (ran.code, ran.run["engine"], ran.run["trusted"]) == (1, "docker", True)
    assert rate(ran.one(**{"cuda-core": "0.3.2"})) == pytest.approx(1.05e6, rel=0.02)
    assert ran.one(**{"cuda-core": "0.4.0"})["status"] in ("clean", "bounded")


def test_a_case_is_confined_and_needs_no_compiler(measure, write, client, slim_image, tmp_path, monkeypatch):
    write("docker/config.json", json.dumps({"proxies": {"default": {"ftpProxy": f"ftp://me:{PASSWORD}@x"}}}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    write("case.py", LOOKS_AROUND + CALLS_LIBRARY)
    version = "1 \"$(x)\" '`y`' a=b:c"
    axes = {"work": {"versions": {version: str(library(tmp_path / "é, a:b", 3000))}}}
    result = measure({"base": slim_image, "axes": axes, "cases": [case("case.py")]}, "docker")[version]
    assert rate(result) == pytest.approx(3000, rel=0.05)
    assert json.loads(result["log"].partition("saw")[2].splitlines()[0]) == {
        "capabilities": 0,
        "no_new_privileges": "1",
        "interfaces": [],
        "writable": ["/tmp"],
        "user": os.getuid(),
        "compiler": None,
        "proxies": [],
    }
    assert not own_containers(client)


def test_a_container_is_limited_labelled_and_removed_after_a_fault(client, slim_image, cache):
    with engine_for(cache) as engine, pytest.raises(ZeroDivisionError):
        system, probe = engine.base(BaseImageSpec(slim_image)), kit.probe_folder(Cache(cache))
        with engine.open(Sandbox(system, {"probe": probe}, None, 256 << 20)):
            (cell,) = (c for c in own_containers(client) if c["Labels"][daemon.LABEL] == "cell")
            settings = client.api.inspect_container(cell["Id"])["HostConfig"]
            raise ZeroDivisionError
    assert (settings["Memory"], settings["PidsLimit"], settings["Privileged"]) == (256 << 20, 4096, False)
    assert not own_containers(client)


@pytest.mark.usefixtures("pruned")
def test_volumes_are_reused_renewed_and_safe_while_held(client, slim_image, cache, write, monkeypatch):
    monkeypatch.setattr(mounts, "shares_files_with", lambda api: False)
    folder = write("folder/file", "old").parent

    def volume(engine):
        return engine.docker.mounts.mount(folder, "/x", slim_image)["Source"]

    def unused():
        return [item.name for item in leftovers(client.api, Cache(cache)) if item.kind == "volume"]

    with engine_for(cache) as first, engine_for(cache) as second, engine_for(cache) as third:
        old = volume(first)
        assert volume(second) == old
        write("folder/file", "newer")
        new = volume(third)
        assert new != old
        assert not unused()
        both = [f"{old}:/a", f"{new}:/b"]
        assert output(client, slim_image, "cat /a/file /b/file", volumes=both) == "oldnewer"
    assert sorted(unused()) == sorted([old, new])


@pytest.mark.slow
def test_a_version_brings_its_own_image_or_base(
    measure, write, client, slim_image, changed_image, new_tag, tmp_path
):
    tags = {name: changed_image("true", changes=f"ENV MADE_AS={name}") for name in ("image", "base")}
    write("case.py", "import os\nprint('made as', os.environ.get('MADE_AS'))\ndef step(state): pass")
    path = str(library(tmp_path / "work", 0))
    versions = {"image": {"image": tags["image"]}, "base": {"path": path, "base": tags["base"]}}
    matrix = {"base": slim_image, "axes": {"work": {"versions": versions}}, "cases": [case("case.py")]}
    for version, result in measure(matrix, "docker").items():
        assert f"made as {version}" in result["log"]
    pins = json.loads((tmp_path / "matrix.lock").read_text())["pins"]["images"]
    assert pins[tags["image"]]["id"] == client.images.get(tags["image"]).id
    kept = client.images.get(tags["image"])
    kept.tag(*new_tag().split(":"))
    client.images.get(slim_image).tag(*tags["image"].split(":"))
    assert "made as image" in measure(None, "docker", frozen=True, only={"work": ["image"]})["image"]["log"]
    assert measure(None, "local", only={"work": ["image"]})["image"]["status"] == "skipped"


def test_auto_says_why_it_takes_the_local_engine(slim_image, cache, tmp_path, monkeypatch):
    def auto(image):
        engine, reason = choose_engine("auto", BaseImageSpec(image), Cache(), Pins(Cache(), {}, offline=True))
        engine.close()
        return engine.name, reason

    assert auto(slim_image) == ("docker", "Docker answers, and has the base image.")
    assert auto("absent:1") == ("local", "The image absent:1 is not available: this run is offline.")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/dead")
    assert auto(slim_image) == ("local", "Docker does not answer (no connection).")


def test_wheels_are_chosen_for_the_images_python(command, write, site, cache, changed_image):
    pretend = "import sys; sys.version_info = (3, 8); exec(sys.argv[-1])"
    script = f'printf \'#!/bin/sh\\nexec /usr/bin/python3 -c "{pretend}" "$@"\' >$0; chmod +x $0'
    tag = changed_image(script, "/usr/local/bin/python3")
    site.publish("1", tag=f"py3{sys.version_info[1]}-none-any")
    wanted = site.publish("1", tag="cp38-none-any")
    write("case.py", "")
    axes = {"widget": {"pip": "widget", "index": site.index, "versions": "1"}}
    write("matrix.yaml", {"base": tag, "axes": axes, "cases": "case.py"})
    assert command("fetch", "--engine", "docker").returncode == 0
    assert [name for name in site.downloads if name.endswith(".whl")] == [wanted.name]
