"""`packages` as pip reads it: files, options, extras, markers and the user's own project."""

import json
import shutil

import pytest

from leakmatrix import UsageError, read_matrix
from tests.stacks.supplies import CALLS_MODULE, case, rate, sha256, snapshot, wheel

BACKEND = """\
import pathlib, zipfile


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    pathlib.Path("left-by-the-build").touch()
    info = "Metadata-Version: 2.1\\nName: mine\\nVersion: 1.0\\nProvides-Extra: fast\\n"
    info += "Requires-Dist: widget; extra == 'fast'\\nRequires-Dist: absent; extra == 'other'\\n"
    with zipfile.ZipFile(f"{wheel_directory}/mine-1.0-py3-none-any.whl", "w") as archive:
        archive.write("src/mine.py", "mine.py")
        archive.writestr("mine-1.0.dist-info/METADATA", info)
        archive.writestr("mine-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        archive.writestr("mine-1.0.dist-info/RECORD", "mine.py,,\\n")
    return "mine-1.0-py3-none-any.whl"
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
FROM_FOLDER = ["--no-index", "-f wheels"]


@pytest.fixture(autouse=True)
def wheels(write, tmp_path):
    write("case.py", CALLS_MODULE)
    wheel(tmp_path / "wheels", "1.0", name="helper")
    return [
        wheel(tmp_path / "wheels", version, leak, requires=["helper; extra == 'more'"])
        for version, leak in (("1.0", 3000), ("2.0", 0))
    ]


def matrix(*packages, **more):
    return {"packages": list(packages), "cases": [case("case.py")]} | more


def pinned(folder):
    entries = json.loads((folder / "matrix.lock").read_text())["pins"]["wheels"].values()
    return {(wheel["name"], wheel["version"]) for entry in entries for wheel in entry}


def test_nested_files_constraints_and_markers(measure, write, tmp_path):
    text = "# ours\r\n-r more/base.txt  # nested\r\nabsent; sys_platform == 'win32'\r\n"
    (tmp_path / "requirements.txt").write_text(text, encoding="utf-16")
    write("more/base.txt", "--no-index\n--find-links=../wheels\n-c limits.txt\nwidget\\\n>=1\n")
    write("more/limits.txt", "widget<2\nhelper==1.0\n")
    assert rate(measure(matrix("-r requirements.txt"))["case"]) == pytest.approx(3000, rel=0.1)
    assert pinned(tmp_path) == {("widget", "1.0")}
    write("more/limits.txt", "")
    assert rate(measure(None, resume=True)["case"]) == 0


def test_an_axis_wins_over_a_pin_and_keeps_its_extras(measure, command, write, tmp_path):
    write("requirements.txt", "widget[more]==1.0 --hash=sha256:00\n-c limits.txt")
    write("limits.txt", "widget<2")
    axes = {"lib": {"pip": "widget", "versions": ["2.0"]}}
    assert rate(measure(matrix(*FROM_FOLDER, "-r requirements.txt", axes=axes))["2.0"]) == 0
    assert pinned(tmp_path) == {("widget", "2.0"), ("helper", "1.0")}
    assert "widget[more]==1.0: the axis lib wins over this pin" in command("plan").stdout


def test_the_plan_names_a_pin_of_the_own_project(command, write):
    write("pyproject.toml", '[project]\ndependencies = ["Widget<2", "helper==1.0"]\n')
    write("matrix.yaml", matrix(".", axes={"lib": {"pip": "widget", "versions": ["2.0"]}}))
    listing = json.loads(command("plan", "--json").stdout)
    assert listing["overridden"] == [{"requirement": "widget<2", "axis": "lib"}]


def test_hashes_are_checked(measure, write, site):
    good = sha256(site.publish("1.0"))
    text = f"-i {site.index}\nwidget==1.0 --hash=sha256:{'0' * 64}"
    write("requirements.txt", text)
    assert "has a hash that the requirements list" in measure(matrix("-r requirements.txt"))["case"]["reason"]
    write("requirements.txt", f"{text} --hash=sha256:{good}")
    assert measure(None)["case"]["status"] == "clean"


def test_pins_that_conflict_are_named(measure):
    result = measure(matrix(*FROM_FOLDER, "widget==1.0", "widget==2.0"))["case"]
    assert result["status"] == "error"
    assert all(text in result["reason"] for text in ("widget==1.0", "widget==2.0", "conflict"))


def test_the_own_project_is_built_from_a_copy_and_again_when_it_changes(measure, write, tmp_path, cache):
    write("pyproject.toml", PYPROJECT)
    write("backend.py", BACKEND)
    write("src/mine.py", "from widget import work\n")
    write("case.py", CALLS_MODULE.replace("widget", "mine"))
    write("matrix.yaml", matrix(*FROM_FOLDER, "-e .[fast]"))
    before = snapshot(tmp_path)
    first = measure(None)["case"]
    assert rate(first) == 0 and pinned(tmp_path) == {("widget", "2.0")}
    assert {name.split("/")[0] for name, _ in snapshot(tmp_path) ^ before} == {"reports", "matrix.lock"}
    assert measure(None, resume=True)["case"] == first
    assert rate(measure(None, offline=True, frozen=True)["case"]) == 0
    assert len(list(cache.glob("copies/project-*"))) == 1
    write("src/mine.py", "kept = []\n\n\ndef work():\n    kept.append(bytearray(5000))\n")
    assert rate(measure(None, offline=True)["case"]) == pytest.approx(5000, rel=0.1)
    write("backend.py", "raise SystemExit('no compiler here')")
    assert "no compiler here" in measure(None, resume=True)["case"]["reason"]


def test_a_wheel_by_its_path(measure, tmp_path, wheels):
    shutil.copy(wheels[0], tmp_path)
    assert rate(measure(matrix(wheels[0].name))["case"]) == pytest.approx(3000, rel=0.1)


def test_each_version_may_have_its_own_file(write):
    write("req-1.txt", "a==1")
    write("req-2.txt", "a==2")
    axes = {"lib": {"pip": "widget", "packages": ["-r req-{version}.txt"], "versions": ["1", "2"]}}
    versions = read_matrix(write("matrix.yaml", matrix(axes=axes))).axes["lib"].versions
    assert [source.packages for source in versions.values()] == [["a==1"], ["a==2"]]


@pytest.mark.parametrize(
    ("entry", "content", "message"),
    [
        ("-r requirement.txt", "", "matrix.yaml:2: requirement.txt does not exist. Did you mean"),
        ("requirements.txt", "", 'Write "-r requirements.txt"'),
        ("-r", "", "has no value"),
        ("-r requirements.txt", "a\n-r gone.txt", "in requirements.txt, line 2: gone.txt does not exist"),
        ("-r requirements.txt", "-r requirements.txt", "includes itself"),
        ("-r requirements.txt", "numpy=1.26", "line 1: 'numpy=1.26' is not a pip requirement"),
        ("-r requirements.txt", "--user", "--user is not an option"),
        ("-r wheels", "", "cannot be read"),
        (".", "", "is not a Python project"),
    ],
)
def test_refusals(write, entry, content, message):
    write("requirements.txt", content)
    with pytest.raises(UsageError, match=message):
        read_matrix(write("matrix.yaml", matrix(entry)))
