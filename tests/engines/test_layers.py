"""Apt layers from a real, signed repository on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import closing
from email.utils import formatdate

import pytest

from leakmatrix.catalogue.sources import Apt
from leakmatrix.engines.api import BaseImageSpec
from leakmatrix.engines.docker import dockerfiles
from leakmatrix.engines.docker.engine import DockerEngine
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins
from tests.stacks.supplies import CALLS_LIBRARY, PASSWORD, case, deb, library, rate, sha256


def index(folder):
    listing = subprocess.run(["dpkg-scanpackages", "-m", "."], cwd=folder, check=True, capture_output=True)
    (folder / "Packages").write_bytes(listing.stdout)
    files = f" {sha256(folder / 'Packages')} {len(listing.stdout)} Packages"
    (folder / "Release").write_text(f"Date: {formatdate(usegmt=True)}\nSHA256:\n{files}\n")


@pytest.fixture
def sign():
    if not shutil.which("gpg"):
        pytest.skip("needs gpg")
    with tempfile.TemporaryDirectory() as home:  # a short path, for the agent's socket
        env = os.environ | {"GNUPGHOME": home}

        def gpg(*args):
            return subprocess.run(["gpg", "--batch", *args], env=env, check=True, capture_output=True).stdout

        def sign_release(folder):
            (folder / "key").write_bytes(gpg("--export"))
            (folder / "InRelease").write_bytes(gpg("--clearsign", "-o", "-", folder / "Release"))

        gpg("--passphrase", "", "--quick-generate-key", "test@example.org", "ed25519")
        yield sign_release
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], env=env)


@pytest.mark.docker
@pytest.mark.usefixtures("pruned")
@pytest.mark.slow
def test_apt_packages_become_a_pinned_layer(measure, write, site, sign, slim_image, tmp_path):
    def publish(version):
        deb(site.folder, "libwork1", version, library(tmp_path / version, int(version), "opt/work/lib"))
        deb(site.folder, "work-dev", version, tmp_path / f"dev{version}", f"libwork1 (= {version})")
        index(site.folder)
        sign(site.folder)

    publish("2000")
    write("case.py", CALLS_LIBRARY)
    apt = {"packages": "work-dev", "repository": f"{site.url} ./", "prefixes": "/opt/work"}
    versions = {"signed": {"apt": apt | {"key": f"{site.url}/key"}}}
    versions["unsigned"] = {"apt": apt | {"packages": "libwork1"}}
    matrix = {"base": slim_image, "axes": {"work": {"versions": versions}}, "cases": [case("case.py")]}
    results = measure(matrix, "docker")
    assert rate(results["signed"]) == pytest.approx(2000, rel=0.05)
    assert "is not signed" in results["unsigned"]["reason"]
    pins = json.loads((tmp_path / "matrix.lock").read_text())["pins"]["apt"]
    assert list(pins.values()) == [["work-dev=2000", "libwork1=2000"]]

    publish("4000")
    only = {"work": ["signed"]}
    assert rate(measure(None, "docker", only=only, offline=True)["signed"]) == pytest.approx(2000, rel=0.05)
    shutil.rmtree(os.path.join(os.environ["LEAKMATRIX_CACHE"], "notes"))  # as on another machine
    assert rate(measure(None, "docker", only=only, frozen=True)["signed"]) == pytest.approx(2000, rel=0.05)
    assert rate(measure(None, "docker", only=only, upgrade=True)["signed"]) == pytest.approx(4000, rel=0.05)


@pytest.mark.parametrize(
    "apt",
    [
        {"repository": f"https://me:{PASSWORD}@example.org ./"},
        {"repository": "https://example.org/${TOKEN} ./"},
        {"repository": "https://example.org ./", "key": f"https://example.org/key?token={PASSWORD}"},
    ],
)
def test_credentials_for_apt_are_refused(apt):
    with pytest.raises(LeakmatrixError, match=r"has credentials.*as a url or a path") as refusal:
        dockerfiles.apt_layer(Apt(packages=["x"], **apt))
    assert PASSWORD not in str(refusal.value)


def test_a_version_stays_one_word_in_a_dockerfile(tmp_path):
    word = 'x=1\'; touch made; echo "$(touch made)" \\'
    line = dockerfiles.apt_layer(Apt(packages=["x"]), [word]).splitlines()[-2].removesuffix("\\")
    assert subprocess.check_output(f"printf %s {line}", shell=True, cwd=tmp_path, text=True) == word
    with pytest.raises(LeakmatrixError, match="cannot go into a Dockerfile"):
        dockerfiles.apt_layer(Apt(packages=["x"]), ["x\nRUN true"])
    with pytest.raises(LeakmatrixError, match="not an image name"):
        dockerfiles.base("x AS y")


@pytest.mark.docker
@pytest.mark.usefixtures("pruned")
@pytest.mark.slow
def test_vpi_installs_although_the_script_of_pva_allow_fails(site, slim_image, cache, tmp_path):
    scripts = {"pva-allow-2": "systemctl restart pva-allowd", "libnvvpi3": "touch /etc/pva/allow.d/vpi"}
    for name, script in scripts.items():
        file = deb(site.folder, name, "3.2.4", tmp_path / name, "pva-allow-2" * (name == "libnvvpi3"))
        (tmp_path / name / "DEBIAN/postinst").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name / "DEBIAN/postinst").chmod(0o755)
        subprocess.run(["dpkg-deb", "--root-owner-group", "-b", tmp_path / name, file], check=True)
    index(site.folder)
    apt = Apt(packages=["libnvvpi3=3.2*"], repository=[f"{site.url} ./"], trusted=True)
    pins = Pins(Cache(), {})
    with closing(DockerEngine(Cache(), pins)) as engine:
        engine.with_packages(engine.base(BaseImageSpec(slim_image)), [apt])
    assert list(pins.learned["apt"].values()) == [["libnvvpi3=3.2.4", "pva-allow-2=3.2.4"]]
