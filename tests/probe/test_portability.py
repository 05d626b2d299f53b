"""The probe must load on old systems, and its files depend on each other one way."""

import ast
import re
import subprocess

from leakmatrix.probe import build, kit


def test_the_library_asks_for_no_symbol_version(tmp_path):
    build.build(tmp_path)
    dynamic = subprocess.check_output(
        ["readelf", "--dynamic", "--version-info", tmp_path / build.LIBRARY], text=True
    )
    assert "libdl.so.2" in dynamic and "GLIBC_" not in dynamic
    # The headers of glibc 2.38 rename these, and a build made there would not load in an older container.
    needed = subprocess.check_output(["nm", "-Du", tmp_path / build.LIBRARY], text=True)
    assert not re.findall(r"strto|\bato[il]|scanf|__isoc", needed)


def test_what_runs_in_a_cell_is_python_3_6():
    sources = [path.read_text() for path in (kit.HERE / "cell").glob("*.py")]
    trees = [ast.parse(source, feature_version=(3, 6)) for source in sources]
    imported = {
        node.module
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and not node.level
    }
    assert imported and imported.isdisjoint({"__future__", "dataclasses", "leakmatrix"})


def test_a_native_file_uses_only_those_before_it(tmp_path):
    order = re.findall(r"^// == (\w+)\.c$", (build.NATIVE / "probe.h").read_text(), re.MULTILINE)
    sources = sorted(build.NATIVE.glob("*.c"))
    assert sorted(order) == [source.stem for source in sources]
    subprocess.run(["gcc", *build.FLAGS, "-O0", "-Werror", "-c", *sources], cwd=tmp_path, check=True)

    def symbols(name, which):
        listed = subprocess.check_output(["nm", "--extern-only", which, tmp_path / f"{name}.o"], text=True)
        return {line.split()[-1] for line in listed.splitlines()}

    used = set()
    for name in order:
        assert not used & symbols(name, "--defined-only"), f"An earlier file uses {name}.c."
        used |= symbols(name, "--undefined-only")
