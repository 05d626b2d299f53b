"""With an extra index in pip's configuration, uv takes what pip would."""

import os

import pytest

from leakmatrix.stacks import uv
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.target import any_system, host_arch
from leakmatrix.stacks.wheels import Wheelhouse
from tests.stacks import supplies


@pytest.fixture
def configure(site, write, tmp_path, monkeypatch):
    """Publishes widget 1.0 and 2.0 on the main index, and 1.0 and 1.5 on an extra one, as PyTorch's has."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    for index, versions in {"private": ["0.1"], "extra": ["1.0", "1.5"], "simple": ["1.0", "2.0"]}.items():
        for version in versions:
            site.publish(version)
        (site.folder / "simple").rename(site.folder / f"{index}.done")
    monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple.done")

    def set_extra(key="extra-index-url", variable="PIP_CONFIG_FILE"):
        file = write("config/pip/pip.conf", f"[global]\n{key} =\n    {site.url}/extra.done\n")
        value = {"PIP_CONFIG_FILE": file, "XDG_CONFIG_DIRS": tmp_path / "config"}
        monkeypatch.setenv(variable, str(value.get(variable, f"{site.url}/extra.done")))
        uv.pip_settings.cache_clear()

    yield set_extra
    uv.pip_settings.cache_clear()


@pytest.fixture
def installed(tmp_path):
    def install(requirement, *indexes):
        cache = Cache(tmp_path / "cache")
        wheelhouse = Wheelhouse(cache, Pins(cache, {}), any_system(host_arch()), indexes)
        (wheel,) = wheelhouse.resolve([requirement])
        assert (wheelhouse.unpack(wheel) / "widget.py").exists()
        return wheel.version

    return install


@pytest.mark.parametrize(
    "how",
    [{}, {"key": "extra_index_url"}, {"variable": "PIP_EXTRA_INDEX_URL"}, {"variable": "XDG_CONFIG_DIRS"}],
    ids=str,
)
def test_the_best_version_of_any_index_is_taken(how, configure, installed):
    configure(**how)
    assert [installed("widget"), installed("widget<2")] == ["2.0", "1.5"]


def test_a_version_that_both_indexes_have_installs(configure, installed):
    configure()
    assert installed("widget==1.0") == "1.0"


def test_a_sources_own_index_still_comes_first(configure, installed, site):
    configure()
    private = f"{site.url}/private.done"
    assert [installed("widget", private), installed("widget==2.0", private)] == ["0.1", "2.0"]


def test_an_extra_index_may_forbid_what_it_lacks(configure, installed, monkeypatch):
    """An index in a storage bucket, such as PyTorch's, answers 403 instead of 404."""
    configure()
    serve = supplies._Handler.send_head
    monkeypatch.setattr(
        supplies._Handler,
        "send_head",
        lambda self: self.send_error(403) if "extra" in self.path else serve(self),
    )
    assert installed("widget") == "2.0"
