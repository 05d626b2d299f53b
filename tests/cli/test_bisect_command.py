"""bisect from the command line, with real measurements."""

import json

import pytest

CASE = """
import pathlib, shutil, time
action = pathlib.Path(shutil.which("behaviour")).read_text()
kept = []

def step(state):
    if action == "fail":
        raise RuntimeError("this version is broken")
    if action == "leak":
        kept.append(bytearray(65536))
    if action.isdigit():
        time.sleep(int(action) / 1000)
"""

VIEW = """
import numpy
try:
    from cuda.core.utils import StridedMemoryView
except ImportError:
    from cuda.core.experimental.utils import StridedMemoryView

def step(state):
    array = numpy.zeros(1 << 20, dtype=numpy.uint8)
    if hasattr(StridedMemoryView, "from_dlpack"):
        StridedMemoryView.from_dlpack(array, -1)
    else:
        StridedMemoryView(array, -1)
"""


@pytest.fixture
def bisect(cli, tmp_path):
    """Bisects a library whose versions 1, 2, ... make the case do these things."""

    def run(actions, *arguments, **settings):
        for version, action in enumerate(actions, 1):
            file = tmp_path / str(version) / "bin" / "behaviour"
            file.parent.mkdir(parents=True)
            file.write_text(action)
            file.chmod(0o755)
        versions = {version: {"path": str(version)} for version in range(1, len(actions) + 1)}
        matrix = {
            "axes": {"lib": {"versions": versions}},
            "cases": [{"path": "work.py", "gpu": False, **settings}],
        }
        (tmp_path / "work.py").write_text(CASE)
        (tmp_path / "matrix.yaml").write_text(json.dumps(matrix))
        return cli("bisect", "lib", "--case", "work", "--engine", "local", *arguments, cwd=tmp_path)

    return run


def edges(document):
    return [(found["last"], found["first"], found["from"], found["to"]) for found in document["boundaries"]]


def test_it_steps_past_a_broken_version_and_leaves_the_history_alone(bisect, tmp_path):
    done = bisect(["pass", "fail", "leak"], "--json", iterations=2000)
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    assert edges(document) == [("1", "3", "clean", "leak")]
    assert document["boundaries"][0]["between"] == ["2"]
    assert document["runs"] == 3
    assert [folder.name for folder in (tmp_path / "reports").iterdir()] == ["bisect"]


@pytest.mark.slow
def test_it_finds_a_slowdown(bisect):
    done = bisect(["1", "20"], "--find", "timing", rounds=5)
    assert done.returncode == 0, done.stderr
    assert "Tried 2 of 2 versions of lib in 1 run." in done.stdout
    assert "From lib 1 to 2, work takes" in done.stdout


def test_no_answer_is_not_no_change(bisect):
    done = bisect(["fail", "fail"])
    assert done.returncode == 3, done.stderr
    assert "fewer than two versions gave an answer" in done.stdout


@pytest.mark.index
@pytest.mark.slow
def test_the_view_leak_is_fixed_in_cuda_core_0_4_0(cli, tmp_path):
    (tmp_path / "view.py").write_text(VIEW)
    (tmp_path / "matrix.yaml").write_text(
        "axes: {cuda-core: {pip: cuda-core, versions: [0.3.2]}}\n"
        "packages: [numpy, cuda-bindings==13.0.3]\n"
        "cases: [{path: view.py, gpu: false}]\n"
    )
    arguments = [
        "cuda-core",
        "--case",
        "view",
        "--published",
        ">=0.3.1,<=0.5.0",
        "--engine",
        "local",
        "--json",
    ]
    done = cli("bisect", *arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    assert edges(document) == [("0.3.2", "0.4.0", "leak", "clean")]
    assert document["runs"] < len(document["versions"])
