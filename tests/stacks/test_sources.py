"""Every source that needs no Docker, from real servers on loopback."""

import json

import pytest

from leakmatrix.stacks.recipes import platforms
from leakmatrix.stacks.target import host_arch
from tests.stacks.supplies import (
    CALLS_LIBRARY,
    CALLS_MODULE,
    PASSWORD,
    case,
    deb,
    files_with,
    library,
    pack,
    rate,
    sha256,
    wheel,
)

pytestmark = pytest.mark.usefixtures("cache")


def redist(site, archive):
    entry = {"cuda12": {"relative_path": archive.name, "sha256": sha256(archive)}}
    manifest = {"work": {platforms()[host_arch()]["redist_platform"]: entry}}
    (site.folder / "redistrib.json").write_text(json.dumps(manifest))
    return {"manifests": f"{site.url}/redistrib.json", "components": "work", "variant": "cuda12"}


@pytest.fixture
def fetch(command, write):
    def fetch_versions(versions, *args):
        write("case.py", CALLS_MODULE)
        write("matrix.yaml", {"axes": {"widget": {"versions": versions}}, "cases": ["case.py"]})
        done = command("fetch", "--json", "--engine", "local", *args)
        assert done.stdout, done.stderr
        assert PASSWORD not in done.stdout + done.stderr
        return {job["cell"]["widget"]: job for job in json.loads(done.stdout)["jobs"]}

    return fetch_versions


def test_each_cell_runs_its_own_source(measure, write, site, tmp_path):
    def built(leak, below="lib"):
        return library(tmp_path / f"work-{leak}", leak, below)

    served = pack(built(5000), site.folder / "work.tar.gz")
    versions = {
        "1000": {"path": str(built(1000))},
        "2000": {"path": str(pack(built(2000), tmp_path / "a b/é.tar.xz"))},
        "3000": {"path": str(pack(built(3000), tmp_path / "work.zip"))},
        "4000": {"path": str(deb(tmp_path, "libwork", "1", built(4000, "usr/lib")))},
        "5000": {"url": f"{site.url}/work.tar.gz", "sha256": sha256(served)},
        "6000": {"redist": redist(site, pack(built(6000), site.folder / "archive.tar.xz"))},
    }
    write("case.py", CALLS_LIBRARY)
    results = measure({"axes": {"work": {"versions": versions}}, "cases": [case("case.py")]})
    for version in versions:
        assert rate(results[version]) == pytest.approx(int(version), rel=0.05)


def test_wheels_by_path_index_and_address_with_a_versions_own_packages(measure, write, site, tmp_path):
    site.publish("2", 20_000, requires=["helper"])
    site.publish("1", name="helper")
    site.publish("1", name="extra")
    direct = wheel(site.folder, "3", 30_000)
    versions = {
        "1": {"path": str(wheel(tmp_path, "1", 10_000))},
        "2": {"pip": "widget", "index": site.index, "packages": ["extra"]},
        "3": {"pip": f"widget @ {site.url}/{direct.name}"},
        "4": {"pip": f"widget @ {wheel(tmp_path / 'a b', '4', 40_000).as_uri()}"},
    }
    found = "print('has', *(name for name in ('helper', 'extra') if importlib.util.find_spec(name)), '.')\n"
    write("case.py", f"import importlib.util\n{found}{CALLS_MODULE}")
    results = measure({"axes": {"widget": {"versions": versions}}, "cases": [case("case.py")]})
    for version in versions:
        result = results[version]
        assert rate(result) == pytest.approx(int(version) * 10_000, rel=0.05)
        assert ("has helper extra ." if version == "2" else "has .") in result["log"]


def test_wheels_suit_the_other_hosts_python_and_platform(fetch, site, cache):
    for python in ("cp36-cp36m", "cp311-cp311", "cp313-cp313"):
        for system in ("manylinux2014_x86_64", "manylinux2014_aarch64"):
            site.publish("1.0", tag=f"{python}-{system}")
    site.publish("1.1", tag="cp36-cp36m-manylinux_2_35_aarch64")
    versions = {"1": {"pip": "widget", "index": site.index}}
    assert fetch(versions, "--python", "3.6", "--arch", "jetson")["1"]["status"] == "fetched"
    fetch(versions, "--python", "3.6", "--arch", "aarch64", "--glibc", "2.35")
    assert [name for name in site.downloads if name.endswith(".whl")] == [
        "widget-1.0-cp36-cp36m-manylinux2014_aarch64.whl",
        "widget-1.1-cp36-cp36m-manylinux_2_35_aarch64.whl",
    ]
    assert "wheel for Python 3.9" in fetch(versions, "--python", "3.9")["1"]["reason"]


def test_a_project_with_only_sources_is_built_and_pinned(fetch, site, write, cache, tmp_path):
    built = wheel(tmp_path / "widget-1", "1")
    build_system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write("widget-1/pyproject.toml", build_system)
    backend = f"def build_wheel(to, *_):\n    return shutil.copy({built.name!r}, to).rpartition('/')[2]"
    write("widget-1/backend.py", f"import shutil\n{backend}")
    source = pack(tmp_path / "widget-1", site.folder / "simple/widget/widget-1.tar.gz")
    site.list_project("widget")
    assert fetch({"1": {"pip": "widget", "index": site.index}})["1"]["reason"] == ""
    assert sha256(source) in (tmp_path / "matrix.lock").read_text()
    assert list(cache.glob("wheels/widget-1*/content/widget.py"))


def test_only_what_a_runnable_job_needs_is_fetched(measure, write, site):
    wanted, *_ = site.publish("1"), site.publish("2"), site.publish("1", name="unused")
    axes = {name: {"pip": name, "index": site.index, "versions": ["1", "2"]} for name in ("widget", "unused")}
    write("case.py", CALLS_MODULE)
    cases = [case("case.py", name=name, needs=["widget"]) for name in "ab"] + [case("case.py", gpu=True)]
    assert (
        measure({"axes": axes, "cases": cases}, only={"widget": ["1"]}, gpus="none")["1"]["status"] == "clean"
    )
    assert {name: n for name, n in site.downloads.items() if name.endswith(".whl")} == {wanted.name: 1}


def test_a_cut_download_is_tried_again(fetch, site, tmp_path):
    archive, published = pack(library(tmp_path / "work", 0), site.folder / "work.zip"), site.publish("2")
    site.cuts.update([archive.name, published.name])
    versions = {"1": {"url": f"{site.url}/work.zip", "sha256": sha256(archive)}}
    jobs = fetch(versions | {"2": {"pip": "widget", "index": site.index}})
    assert [job["status"] for job in jobs.values()] == ["fetched", "fetched"]
    assert site.downloads[archive.name] == 2


def test_an_unavailable_source_says_why_and_leaves_nothing(measure, write, site, cache, tmp_path):
    archive = pack(library(tmp_path / "work", 0), site.folder / "work.zip")
    tampered = site.publish("5")
    wheel(tampered.parent, "5", leak=1)
    versions = {
        "1": ({"url": f"{site.url}/work.zip", "sha256": "a" * 64}, "wrong checksum"),
        "2": ({"path": str(archive), "sha256": "a" * 64}, "wrong checksum"),
        "3": ({"url": f"{site.url}/absent.zip", "sha256": "b" * 64}, "404"),
        "4": ({"url": site.url + "/${NOT_SET}/work.zip", "sha256": "c" * 64}, "needs the variable NOT_SET"),
        "5": ({"pip": "widget", "index": site.index}, "Hash mismatch"),
        "6": ({"url": "http://127.0.0.1:99999/work.zip", "sha256": "d" * 64}, "not an http or https address"),
        "7": ({"redist": redist(site, archive) | {"variant": "cuda9"}}, "lists no work"),
        "8": ({"pip": "widget", "index": site.index}, "Check that the version exists"),
    }
    write("case.py", CALLS_MODULE)
    axes = {"widget": {"versions": {version: source for version, (source, _) in versions.items()}}}
    results = measure({"axes": axes, "cases": [case("case.py")]})
    for version, (_, words) in versions.items():
        assert results[version]["status"] == "error"
        assert words in results[version]["reason"]
    assert not [*cache.glob("archives/*/content"), *cache.glob("wheels/*/content")]


@pytest.mark.slow
def test_credentials_are_used_and_never_stored(run, write, site, cache, tmp_path):
    site.publish("1")
    served = {version: wheel(site.folder, version) for version in "2345"}
    literal, variable = site.lock(), site.lock("${WORD}")
    versions = {
        "1": {"pip": "widget", "index": f"{literal}/simple"},
        "2": {"url": f"{variable}/{served['2'].name}", "sha256": sha256(served["2"])},
        "3": {"pip": f"widget @ {literal}/{served['3'].name}"},
        "4": {"pip": f"widget @ {variable}/{served['4'].name}"},
        "5": {"url": f"{literal}/{served['5'].name}?token={PASSWORD}", "sha256": sha256(served["5"])},
        "6": {"url": f"{literal}/absent?token={PASSWORD}", "sha256": "a" * 64},
        "7": {"pip": f"widget @ {variable}/${{WORD}}/widget-7-py3-none-any.whl"},
    }
    write("case.py", f"import os\nprint(os.environ.get('DEPLOY_TOKEN'))\n{CALLS_MODULE}")
    matrix = {"axes": {"widget": {"versions": versions}}, "cases": [case("case.py")]}
    ran = run(matrix, env={"WORD": PASSWORD, "DEPLOY_TOKEN": "another-secret"})
    assert [result["status"] for result in ran.results] == ["clean"] * 5 + ["error"] * 2, ran.results
    assert PASSWORD not in ran.stderr
    assert files_with(PASSWORD, tmp_path, cache) == [tmp_path / "matrix.yaml"]
    assert not files_with("another-secret", tmp_path, cache)


def test_pips_own_index_setting_is_followed(cli, write, site):
    published = site.publish("1")
    config = write("pip.conf", f"[global]\nindex-url = {site.lock()}/simple\n")
    env = {"PIP_CONFIG_FILE": str(config), "PIP_INDEX_URL": ""}
    write("case.py", CALLS_MODULE)
    write("matrix.yaml", {"axes": {"widget": {"pip": "widget", "versions": "1"}}, "cases": "case.py"})
    assert cli("fetch", "--engine", "local", env=env).returncode == 0
    assert site.downloads[published.name] == 1
