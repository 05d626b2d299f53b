"""The advisories that ship are those that the published results give, and the commands use them."""

import json
import re

import pytest

from atlas import publish
from leakmatrix.catalogue.advisories import advisories
from leakmatrix.execute.advisories import with_advisories
from leakmatrix.store.runs import load_run
from tests.stacks.supplies import environment, wheel

VIEW = """\
import numpy
from cuda.core.experimental.utils import StridedMemoryView

for _ in range(600):
    batch = numpy.ones(1 << 16)
    StridedMemoryView(batch, -1)
"""
IDLE = {"name": "control_empty", "iterations": 16}


@pytest.fixture(scope="module")
def published():
    return load_run(publish.PUBLISHED)


def test_the_advisories_follow_from_the_results(published):
    assert advisories() and advisories() == publish.all_advisories(published)


def test_the_results_are_those_of_the_matrix(published):
    assert publish.merge([published]) == published


def test_the_manual_has_the_table(published):
    assert publish.table(published, advisories()) in (publish.ROOT / "docs/atlas.md").read_text()


def test_each_case_has_a_control_that_passes(published):
    controls = {case.name: case.control for case in published.cases}
    statuses = {(r.case, *r.cell.values()): r.status for r in published.results}
    for subject in publish.subjects():
        assert controls[subject.case]
        for result in subject.results(published.results):
            assert statuses[(controls[subject.case], *result.cell.values())] in ("clean", "bounded"), (
                result.id
            )


@pytest.mark.parametrize(
    ("folder", "case", "fix"),
    [
        ("atlas", "cudnn_handle", "cuDNN 9.29.0.40"),
        ("atlas", "nvcomp_codec", "nvCOMP 4.1.0.6"),
        ("example", "cudnn_handle", "cuDNN 9.29.0.40"),
        ("example", "virtual_memory", "cuda-core 1.3.1"),
    ],
)
def test_a_leak_that_was_measured_on_a_gpu_is_told_its_fix(folder, case, fix):
    results = load_run(publish.PUBLISHED.with_name(folder)).results
    leaking = [result for result in results if (result.case, result.status) == (case, "leak")]
    assert leaking
    for result in leaking:
        assert with_advisories(result).reason.endswith(f"It is fixed in {fix}."), result.id


def planned(cli, write, matrix):
    write("matrix.yaml", {"cases": [IDLE], **matrix})
    done = cli("plan", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["advisories"]


@pytest.mark.parametrize(
    ("matrix", "calls"),
    [
        ({"axes": {"cuda": "11.8"}}, []),
        ({"axes": {"cuda": "latest"}}, []),
        ({"axes": {"cuda": "12.9"}}, ["nvrtcCompileProgram"]),
        ({"axes": {"cudnn": "9.16"}}, ["cudnnCreate"]),
        ({"axes": {"cudnn": "9.28"}}, ["cudnnCreate"]),
        ({"axes": {"cudnn": ["8.9", "9.29", "9.30"]}}, []),
        ({"axes": {"cuda": "12.4"}}, ["nvrtcCompileProgram", "nvJitLinkCreate"]),
        ({"axes": {"core": {"pip": "cuda_core", "versions": ["0.3.2"]}}}, ["StridedMemoryView"]),
        ({"axes": {"core": {"pip": "cuda-core=={version}", "versions": ["0.3"]}}}, ["StridedMemoryView"]),
        ({"packages": ["nvidia-nvjitlink-cu12==12.6.85"]}, ["nvJitLinkCreate"]),
        ({"packages": ["nvidia-nvjitlink-cu12>=12.6.85"]}, []),
    ],
)
def test_plan_names_the_calls_whatever_the_cases(cli, write, matrix, calls):
    assert [re.search(r": (\S+)", line)[1] for line in planned(cli, write, matrix)] == calls


def test_a_run_warns_and_still_passes(cli, write):
    write("empty/README", "")
    write("matrix.yaml", {"axes": {"cuda": {"path": "empty", "versions": ["12.2.0"]}}, "cases": [IDLE]})
    done = cli("run", "--engine", "local")
    assert done.returncode == 0, done.stderr
    assert done.stderr.index("nvrtcCompileProgram") < done.stderr.index("[1/")
    assert re.search(r"NVRTC of CUDA 12.2.0: nvrtcCompileProgram .* This is inferred", done.stdout)


def test_doctor_and_check_look_up_what_is_installed(cli, write, tmp_path):
    active = environment(tmp_path / "venv", wheel(tmp_path, "0.3.2", name="cuda_core"))
    write("venv/lib/libnvrtc.so.12.4.127", "")
    write("idle.py", "def step(state): pass")
    env = {"VIRTUAL_ENV": str(active)}
    doctor, check = cli("doctor", "--engine", "local", env=env), cli("check", "idle.py", env=env)
    assert (doctor.returncode, check.returncode) == (0, 0)
    assert "NVRTC 12.4.127: nvrtcCompileProgram leaks" in doctor.stdout
    for done in (doctor, check):
        assert re.search(r"cuda-core 0.3.2: StridedMemoryView leaks .* fixed in cuda-core 0.4.0", done.stdout)


@pytest.mark.index
def test_a_script_that_meets_a_real_advisory_is_told_the_fix(run, write):
    write("views.py", VIEW)
    axes = {"cuda-core": {"pip": "cuda-core", "versions": ["0.3.2"]}}
    case = {"path": "views.py", "gpu": False}
    ran = run({"axes": axes, "packages": ["numpy", "cuda-bindings==13.0.3"], "cases": [case]})
    assert (ran.code, ran.one()["status"]) == (1, "leak")
    assert ran.one()["reason"].endswith("StridedMemoryView of cuda-core. It is fixed in cuda-core 0.4.0.")
