"""The Python cases use only what TensorRT's real bindings have.

The cases run against a double that has nothing but what they use (test_tensorrt.py). Here that double
is held against the real bindings, which import without their 3 GB of libraries once the few symbols
that they link to exist.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from leakmatrix.model import bundled

pytestmark = pytest.mark.index

SOURCES = "".join(file.read_text() for file in (bundled.folder("cases") / "tensorrt").glob("*.py"))
FEATURES = re.findall(r'hasattr\([\w.]+, "(\w+)"\)', SOURCES)


def output(*command: object, **options) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def link_targets(extension: Path, folder: Path) -> None:
    """Makes libraries with the names and symbols that the extension links to. None is ever called."""
    symbols = re.findall(
        r" U (\w*(?:Infer|Parser|parser|Registry)\w*)$", output("nm", "-Du", extension), re.M
    )
    source = folder / "symbols.c"
    source.write_text("".join(f"void {symbol}(void) {{}}\n" for symbol in symbols))
    for soname in re.findall(r"NEEDED.*\[(libnv.*)\]", output("readelf", "-d", extension)):
        output("gcc", "-shared", "-fPIC", "-o", folder / soname, source)


@pytest.fixture
def differences(wheels, doubles, tmp_path):
    """Returns how the double of one version differs from the bindings in a wheel."""

    def compare(requirement: str, version: str, features: list[str]) -> list[str]:
        bindings, double = wheels(requirement), doubles.tensorrt(version)
        link_targets(bindings / "tensorrt_bindings/tensorrt.so", tmp_path)
        environment = os.environ | {
            "PYTHONPATH": f"{double}/python:{bindings}",
            "LD_LIBRARY_PATH": f"{tmp_path}:{double}/lib:{doubles.cuda()}/lib",
        }
        script = Path(__file__).with_name("bindings_check.py")
        *found, compared = output(sys.executable, script, *features, env=environment).splitlines()
        assert int(compared) > 30
        return found

    return compare


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the wheels of 8.6 stop at Python 3.11")
def test_tensorrt_8(differences):
    assert differences("tensorrt-bindings==8.6.*", "8.6", FEATURES) == []
    # PyPI has no older bindings, but 8.6 still has every spelling of 6 and 7.
    assert differences("tensorrt-bindings==8.6.*", "7.2", []) == []


@pytest.mark.parametrize("version", ["10.8", "11.4"])
def test_tensorrt_10_and_11(differences, version):
    assert differences(f"tensorrt-cu12-bindings=={version}.*", version, FEATURES) == []


def test_the_check_sees_what_a_release_has_removed(differences):
    found = differences("tensorrt-cu12-bindings==11.4.*", "8.6", FEATURES)
    assert {"IExecutionContext.execute_async_v2 does not exist", "only one has num_bindings"} <= set(found)
