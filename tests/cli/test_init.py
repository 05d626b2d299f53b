"""What `init` proposes for a project's folder."""

import pytest

from leakmatrix import make_plan, read_matrix
from leakmatrix.cli.init import init
from tests.stacks.supplies import command, environment, measure, wheel

__all__ = ["command", "measure"]

TEST = "import widget\n\n\ndef test_work():\n    widget.work()\n"


@pytest.fixture(autouse=True)
def empty_environment(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(environment(tmp_path_factory.mktemp("active"))))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def proposed(tmp_path):
    def propose():
        init(tmp_path / "matrix.yaml")
        return read_matrix(tmp_path / "matrix.yaml")

    return propose


def versions(matrix):
    return {name: list(axis.versions) for name, axis in matrix.axes.items()}


def test_requirements_run_in_their_pinned_and_newest_versions(proposed, measure, write, tmp_path):
    for version in ("1.0", "2.0"):
        wheel(tmp_path / "wheels", version)
    write("requirements.txt", "--no-index\n-f wheels\nwidget==1.0\n")
    proposed()
    results = measure(None)
    assert {cell: (r["versions"]["widget"], r["status"]) for cell, r in results.items()} == {
        "1.0": ("1.0", "clean"),
        "latest": ("2.0", "clean"),
    }


def test_installed_nvidia_packages_become_axes(proposed, tmp_path):
    installed = {
        "nvidia_cuda_runtime_cu12": "12.4.127",
        "nvidia_cudnn_cu12": "9.1.0.70",
        "torch": "2.5.1+cu124",
    }
    installed |= {"cupy_cuda12x": "13.3.0", "numpy": "2.1.0"}
    environment(tmp_path / ".venv", *(wheel(tmp_path / "wheels", v, name=n) for n, v in installed.items()))
    matrix = proposed()
    found = versions(matrix)
    assert (found["cuda"], found["cudnn"]) == (["12.4", "latest"], ["9.1", "latest"])
    assert len(found) == 4 and "torch, versions: [2.5.1, latest]" in matrix.file.read_text()
    assert matrix.axes["env"].source("current").python == str(tmp_path / ".venv/bin/python")
    assert {job.case.name for job in make_plan(matrix).jobs} == {"my_case", "cuda_stream", "cudnn_handle"}


@pytest.mark.parametrize(("more", "is_built"), [("", False), ("[build-system]\nrequires = []\n", True)])
def test_a_project_and_its_tests(proposed, write, tmp_path, more, is_built):
    text = '[project]\ndependencies = ["tensorrt==10.3.0"]\noptional-dependencies = {test = ["mock"]}\n'
    write("pyproject.toml", text + more)
    write("tests/unit/test_work.py", TEST)
    matrix = proposed()
    assert matrix.packages == ([f"{tmp_path}[test]"] if is_built else ["tensorrt==10.3.0", "mock"])
    assert versions(matrix) == {"tensorrt": ["10.3", "latest"]}
    assert matrix.cases[0].settings.pytest == "tests" and not (tmp_path / "my_case.py").exists()


@pytest.mark.index
@pytest.mark.slow
def test_tests_run_in_the_projects_own_environment(proposed, measure, write, tmp_path):
    environment(tmp_path / ".venv", wheel(tmp_path / "wheels", "1.0", 3000))
    write("tests/test_work.py", TEST)
    proposed()
    result = measure(None)["current"]
    assert (result["case"], result["status"]) == ("tests/test_work.py::test_work", "leak")


def test_a_dockerfile_is_only_a_comment_without_docker(proposed, write, monkeypatch, tmp_path):
    write("Dockerfile", "FROM scratch\n")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    matrix = proposed()
    assert matrix.base is None and "# base: {dockerfile: Dockerfile" in matrix.file.read_text()


@pytest.mark.docker
def test_a_dockerfile_becomes_the_base(proposed, write, base_image):
    write("docker/Dockerfile", f"FROM {base_image}\n")
    assert proposed().base.dockerfile == "docker/Dockerfile"
