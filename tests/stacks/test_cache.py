import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.folders import self_contained
from tests.stacks.supplies import CALLS_MODULE, case, library, pack, rate, sha256, tar_bytes


def fill(folder):
    (folder / "libx.so.1").write_text("whole")
    (folder / "libx.so").symlink_to("libx.so.1")


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "libx.so.1").write_text("WHOLE"),
        lambda folder: (folder / "libx.so.1").write_text(""),
        lambda folder: (folder / "libx.so.1").unlink(),
        lambda folder: (folder / "libx.so").unlink(),
        lambda folder: (folder.parent / "manifest.json").write_text("[1"),
        lambda folder: (folder.parent / "manifest.json").unlink(),
        shutil.rmtree,
    ],
)
def test_a_damaged_entry_is_filled_again(tmp_path, damage):
    fills = []

    def fill_long_ago(folder):
        fill(folder)
        os.utime(folder / "libx.so.1", (1, 1))
        fills.append(folder)

    damage(Cache(tmp_path).folder("archives", "x", fill_long_ago))
    for _ in range(2):
        assert (Cache(tmp_path).folder("archives", "x", fill_long_ago) / "libx.so").read_text() == "whole"
    assert len(fills) == 2


@pytest.mark.parametrize("name", ["..", ".", "", "../../x", "a/b c\n$(d)", "é" * 400])
def test_any_name_stays_in_the_folder_of_its_kind(tmp_path, name):
    assert Cache(tmp_path).folder("archives", name, fill).resolve().parents[1] == tmp_path / "archives"


def test_links_out_of_a_users_folder_become_files(tmp_path):
    (tmp_path / "elsewhere").write_text("real")
    (tmp_path / "mine").mkdir()
    assert self_contained(Cache(tmp_path / "cache"), tmp_path / "mine") == tmp_path / "mine"
    (tmp_path / "mine/lib").symlink_to(tmp_path / "elsewhere")
    copy = self_contained(Cache(tmp_path / "cache"), tmp_path / "mine") / "lib"
    assert (copy.is_symlink(), copy.read_text()) == (False, "real")


def test_runs_that_share_a_cache_fetch_each_version_once(cli, write, site, cache, tmp_path):
    wheels = [site.publish("1.0"), site.publish("2.0")]
    archive = pack(library(tmp_path / "work", 0), site.folder / "work.tar.gz")
    write("case.py", CALLS_MODULE)
    axes = {
        "widget": {"pip": "widget", "index": site.index, "versions": ["1.0", "2.0"]},
        "work": {"versions": {"1": {"url": f"{site.url}/work.tar.gz", "sha256": sha256(archive)}}},
    }
    write("matrix.yaml", {"axes": axes, "cases": [case("case.py")]})
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda out: cli("run", "--engine", "local", "--out", out), "ab"))
    assert [run.returncode for run in runs] == [0, 0], runs
    assert [site.downloads[file.name] for file in [*wheels, archive]] == [1, 1, 1]
    assert len(json.loads((tmp_path / "matrix.lock").read_text())["pins"]["wheels"]) == 2


@pytest.mark.slow
def test_a_copied_cache_serves_offline_without_uv(
    command, run, measure, write, site, cache, tmp_path_factory, monkeypatch
):
    site.publish("1.0", 5000)
    site.publish("2.0")
    write("case.py", CALLS_MODULE)
    axes = {"widget": {"pip": "widget", "index": site.index, "versions": ["1", "latest"]}}
    matrix = write("matrix.yaml", {"axes": axes, "cases": [case("case.py")]})
    assert command("fetch", "--python", "{}.{}".format(*sys.version_info)).returncode == 0
    elsewhere = tmp_path_factory.mktemp("other host")
    shutil.copytree(cache, elsewhere / "cache", symlinks=True, copy_function=shutil.copy)
    shutil.rmtree(cache)
    matrix.with_suffix(".lock").unlink()
    (elsewhere / "uv.py").write_text("raise ImportError")
    site.downloads.clear()
    env = {"LEAKMATRIX_CACHE": str(elsewhere / "cache"), "PYTHONPATH": str(elsewhere)}
    ran = run(None, "--offline", env=env)
    assert rate(ran.one(widget="1")) == pytest.approx(5000, rel=0.1)
    assert ran.one(widget="latest")["versions"] == {"widget": "2.0"}
    next(elsewhere.glob("cache/wheels/widget-1.0*/content/widget.py")).write_text("")
    monkeypatch.setenv("LEAKMATRIX_CACHE", env["LEAKMATRIX_CACHE"])
    assert "leakmatrix fetch" in measure(None, offline=True)["1"]["reason"]
    assert not site.downloads


@pytest.mark.slow
def test_a_full_disk_is_an_error_that_leaves_the_room_free(write, site, cache, tmp_path):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs user namespaces, for a small disk")
    (tmp_path / "large.tar").write_bytes(tar_bytes(("lib/large", bytes(8 << 20))))
    site.publish("2", files={"widget.py": "#" * (8 << 20)})
    write("case.py", CALLS_MODULE)
    versions = {"1": {"path": "large.tar"}, "2": {"pip": "widget", "index": site.index}}
    versions["3"] = {"path": str(pack(library(tmp_path / "small", 0), tmp_path / "small.zip"))}
    write("matrix.yaml", {"axes": {"widget": {"versions": versions}}, "cases": [case("case.py")]})
    script = 'mount -t tmpfs -o size=4m none "$LEAKMATRIX_CACHE" && exec "$0" -m leakmatrix "$@"'
    command = ["unshare", "-rm", "sh", "-c", script, sys.executable, "fetch", "--json", "--engine", "local"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    jobs = json.loads(done.stdout)["jobs"]
    assert [job["status"] for job in jobs] == ["error", "error", "fetched"]
    assert all("too full" in job["reason"] and "prune" in job["reason"] for job in jobs[:2])
