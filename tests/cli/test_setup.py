"""init, doctor and plan, as a user runs them."""

import json
import re
from pathlib import Path
from unittest.mock import Mock

import pytest

from leakmatrix import UsageError, make_plan, read_matrix
from leakmatrix.cli import checks, options
from leakmatrix.cli.init import init
from leakmatrix.cli.plan import plan
from leakmatrix.engines.docker import daemon
from leakmatrix.engines.gpus import Gpu
from leakmatrix.execute.host import static_skip_reason

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
GPU = Gpu(0, "GPU-1", "H100", "580.65", "13.0", "9.0", 0)


def test_what_init_writes_runs_without_a_gpu_or_a_network(run, tmp_path):
    init(tmp_path / "matrix.yaml")
    ran = run(None, "--offline", env=NO_GPU)
    assert ran.code == 0
    assert [result["status"] for result in ran.results] == ["skipped", "skipped", "clean"]


def test_init_overwrites_nothing(write, tmp_path):
    init(tmp_path / "a b/m.yaml")
    assert len(read_matrix(tmp_path / "a b/m.yaml").cases) == 2
    case = write("a b/my_case.py", "mine")
    with pytest.raises(UsageError, match=r"my_case\.py already exists"):
        init(tmp_path / "a b/other.yaml")
    assert case.read_text() == "mine" and not (tmp_path / "a b/other.yaml").exists()


def test_doctor_passes_without_a_gpu_or_a_matrix(cli):
    done = cli("doctor", "--json", "--engine", "local", env=NO_GPU)
    report = json.loads(done.stdout)
    found = {check["name"]: check for check in report["checks"]}
    assert (done.returncode, report["ok"], found["probe"]["status"]) == (0, True, "ok")
    assert all(found[name]["status"] == "warning" and found[name]["remedy"] for name in ("gpu", "matrix"))


def test_doctor_on_docker(monkeypatch, tmp_path):
    def docker(engine):
        return next(c for c in checks.run_checks(tmp_path / "none.yaml", engine) if c.name == "docker")

    api = Mock()
    monkeypatch.setattr(daemon, "connect", lambda: api)
    monkeypatch.setattr(checks, "choose_gpus", lambda _: ([GPU], ""))
    api.info.return_value = {"ServerVersion": "28.1", "CDISpecDirs": ["/etc/cdi"]}
    assert re.search(r"28\.1.*CDI.*container toolkit, device nodes", docker("auto").detail)
    api.info.side_effect = TimeoutError
    assert [(c.status, c.exit_code) for c in map(docker, ("auto", "docker"))] == [
        ("warning", 0),
        ("problem", 3),
    ]


def run_checks(file):
    return {check.name: check for check in checks.run_checks(file, "local")}


def test_doctor_names_a_wrong_matrix_and_an_unusable_cache(write, monkeypatch):
    file = write("matrix.yaml", "cases: control_emtpy")
    monkeypatch.setenv("LEAKMATRIX_CACHE", f"{file}/cache")
    found = run_checks(file)
    assert (found["matrix"].exit_code, found["cache"].exit_code) == (2, 3)
    assert "control_empty" in found["matrix"].remedy and "LEAKMATRIX_CACHE" in found["cache"].remedy


def test_doctor_with_a_gpu(write, monkeypatch, tmp_path):
    file = write("matrix.yaml", "axes: {cuda: 13.0}\ncases: cuda_stream")
    monkeypatch.setattr(checks, "choose_gpus", lambda _: ([GPU], ""))
    monkeypatch.setenv("LEAKMATRIX_CUPTI", str(write("libcupti.so.13", "")))
    found = run_checks(file)
    assert found["gpu"].detail == "0: H100 (capability 9.0); driver 580.65, for CUDA up to 13.0"
    assert "1 of 1 jobs can run" in found["matrix"].detail
    assert found["cupti"].status == "warning" and "could not be loaded" in found["cupti"].detail
    monkeypatch.setenv("LEAKMATRIX_CUPTI", "off")
    assert "CUDA calls are not counted" in run_checks(file)["cupti"].detail


def test_plan_downloads_nothing(write, tmp_path, monkeypatch, capsys):
    file = write(
        "matrix.yaml", "axes: {cuda: [11.8, 13.0], cudnn: 9.14}\ncases: [nvrtc_compile, cuda_stream]"
    )
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("LEAKMATRIX_CACHE", str(tmp_path / "cache"))
    for way_out in ("socket.socket", "subprocess.Popen"):
        monkeypatch.setattr(way_out, Mock(side_effect=AssertionError(way_out)))
    plan(file, options.EngineName.local, as_json=True)
    listing = json.loads(capsys.readouterr().out)
    assert listing["cells"] == [{"cuda": "13.0", "cudnn": "9.14"}]
    assert [entry["cell"]["cuda"] for entry in listing["left_out"]] == ["11.8"]
    assert listing["jobs"][0] == {"case": "nvrtc_compile", "cell": {"cuda": "11.8"}, "skipped": None}
    assert [bool(job["skipped"]) for job in listing["jobs"]] == [False, False, True, True]
    plan(file, options.EngineName.local, case=["nvrtc_compile"], only=["cuda=13"])
    text, advisories = capsys.readouterr().out.split("Advisories\n")
    assert text == "1 cell\n  cuda 13.0, cudnn 9.14\n1 job can run here\n  nvrtc_compile (cuda 13.0)\n"
    assert "nvrtcCompileProgram" in advisories and "cudnnCreate" in advisories
    assert [path.name for path in tmp_path.iterdir()] == ["matrix.yaml"]


def test_a_wrong_file_is_one_line_and_exit_2(cli, write):
    write("matrix.yaml", "cases: control_empty\nexlude: []")
    done = cli("plan", "--json", "--engine", "local")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "error: matrix.yaml:2: unknown key 'exlude'. Did you mean exclude?\n"


@pytest.mark.parametrize("gpus", [[], [GPU]])
def test_the_default_matrix(gpus, caplog):
    planned = make_plan(read_matrix(Path(__file__).parents[2] / "matrix.yaml"))
    runnable = {job.case.name for job in planned.jobs if not static_skip_reason(job, gpus, "none", "docker")}
    assert list(planned.axes) == ["cuda", "cudnn", "tensorrt", "vpi"] and not caplog.messages
    assert runnable == ({case.name for case in planned.cases} if gpus else {"nvrtc_compile"})
