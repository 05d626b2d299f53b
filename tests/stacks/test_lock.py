import json

import pytest

from leakmatrix.model.errors import UsageError
from leakmatrix.stacks.lock import read_lock, write_lock
from tests.stacks.supplies import CALLS_MODULE, library, pack, sha256

pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def fetch(command):
    return lambda *args: command("fetch", "--engine", "local", *args)


def pinned(folder):
    wheels = json.loads((folder / "matrix.lock").read_text())["pins"]["wheels"]
    return sorted(pins[0]["version"] for pins in wheels.values())


def test_latest_and_ranges_stay_put_until_an_upgrade(fetch, write, site, tmp_path):
    first = site.publish("1.0")
    write("case.py", CALLS_MODULE)
    axis = {"pip": "widget", "index": site.index, "versions": ["<2", "latest"]}
    write("matrix.yaml", {"axes": {"widget": axis}, "cases": ["case.py"]})
    assert "--frozen needs" in fetch("--frozen").stderr
    assert fetch().returncode == 0
    assert sha256(first) in (tmp_path / "matrix.lock").read_text()
    site.publish("1.5")
    site.publish("2.0")
    assert fetch().returncode == 0
    assert pinned(tmp_path) == ["1.0", "1.0"]
    assert fetch("--upgrade").returncode == 0
    assert pinned(tmp_path) == ["1.5", "2.0"]
    write("matrix.yaml", {"axes": {"widget": axis | {"versions": ["1.0"]}}, "cases": ["case.py"]})
    refused = fetch("--frozen")
    assert (refused.returncode, "does not pin widget==1.0" in refused.stderr) == (2, True)
    assert pinned(tmp_path) == ["1.5", "2.0"]


def test_frozen_notices_that_an_archive_has_changed(fetch, write, tmp_path):
    pack(library(tmp_path / "work", 0), tmp_path / "work.zip")
    write("case.py", CALLS_MODULE)
    write("matrix.yaml", {"axes": {"work": {"versions": {"1": "work.zip"}}}, "cases": ["case.py"]})
    assert fetch().returncode == 0
    pack(library(tmp_path / "work", 100), tmp_path / "work.zip")
    refused = fetch("--frozen")
    assert (refused.returncode, "wrong checksum" in refused.stdout) == (3, True)


@pytest.mark.parametrize(
    "pins",
    [
        [],
        {"wheels": {"x": [{"name": "x"}]}},
        {"wheels": {"x": [{"name": "x", "version": "1\n--index-url=y", "hashes": []}]}},
        {"images": {"x": "y"}},
        {"apt": {"x": ["--allow-unauthenticated"]}},
    ],
)
def test_a_damaged_lock_is_refused_unless_it_is_being_renewed(write, pins):
    path = write("matrix.lock", json.dumps({"format": 1, "pins": pins}))
    with pytest.raises(UsageError, match="damaged"):
        read_lock(path, frozen=False, upgrade=False)
    assert read_lock(path, frozen=False, upgrade=True) == {}


def test_a_newer_lock_is_neither_read_nor_overwritten(write):
    path = write("matrix.lock", '{"format": 2}')
    with pytest.raises(UsageError, match="format 2"):
        write_lock(path, {"archives": {"a": "b"}})
    assert path.read_text() == '{"format": 2}'
