"""The package as a user gets it: outside the checkout, on a machine without a compiler."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import uuid
from pathlib import Path

import pytest
from uv import find_uv_bin

from leakmatrix.engines.docker.mounts import shares_files_with
from tests.engines.images import client, slim_image
from tests.stacks.supplies import CALLS_LIBRARY, case, environment, library, rate

__all__ = ["client", "slim_image"]

CHECKOUT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """From a git URL, which builds the wheel on its way. The dependencies are those of the tests."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for name in ("runner", "images", "cases", "scripts"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, CHECKOUT.iterdir()):
        if file.name != ".git":
            shutil.copy(file, source)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
        subprocess.run(["git", *identity, *words], cwd=source, check=True, capture_output=True)
    install = [find_uv_bin(), "pip", "install", "--no-deps", "--no-build-isolation", "--no-cache"]
    install += ["--python", sys.executable, "--target", target, f"leakmatrix @ git+{source.as_uri()}"]
    subprocess.run(install, check=True)
    shutil.rmtree(source)
    target.chmod(0o755)
    return target


def test_it_measures_a_bundled_case_and_bundles_it(installed, run, cli, tmp_path):
    env = {"PYTHONPATH": str(installed), "CC": "false", "LEAKMATRIX_CACHE": str(tmp_path / "cache")}
    where = [sys.executable, "-c", "from leakmatrix.model import bundled; print(bundled.folder('cases'))"]
    assert str(installed) in subprocess.check_output(where, env=os.environ | env, cwd=tmp_path, text=True)
    ran = run({"cases": ["control_leak"]}, env=env)
    assert rate(ran.one()) == pytest.approx(4096, rel=0.05)
    assert ran.run["leakmatrix"][0].isdigit()
    assert "heap" in (ran.folder / "index.html").read_text()
    assert cli("repro", "control_leak", "--to", "bundle", env=env).returncode == 0
    assert (tmp_path / "bundle/tools/include/driver.c").exists()


def test_the_wheel_holds_every_file_of_the_package(installed):
    package = CHECKOUT / "runner"
    files = [path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert [path for path in files if not (installed / path.relative_to(package)).is_file()] == []


def test_it_checks_a_script_in_another_environment(installed, write, tmp_path):
    """The program's environment has no leakmatrix, and the runner's is on no search path of the program's."""
    start = "import importlib.util, time\nassert not importlib.util.find_spec('leakmatrix')\nkept = []\n"
    write(
        "work/loop.py",
        start + "for n in range(1500):\n    kept.append(bytearray(3000))\n    time.sleep(0.001)\n",
    )
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {"VIRTUAL_ENV": str(environment(tmp_path / "venv")), "LEAKMATRIX_CACHE": str(tmp_path / "cache")}
    main = f"import sys; sys.path.insert(0, {str(installed)!r}); from leakmatrix.cli import main; main()"
    command = [sys.executable, "-c", main, "check", "--json", "loop.py"]
    done = subprocess.run(command, cwd=tmp_path / "work", env=env | {"CC": "false"}, capture_output=True)
    (result,) = json.loads(done.stdout)["results"]
    assert rate(result) == pytest.approx(3000, rel=0.1) and "kept" in result["leaks"][0]["holder"]


@pytest.mark.docker
@pytest.mark.slow
def test_it_runs_as_any_user_in_a_container_with_the_hosts_socket(
    installed, write, client, slim_image, tmp_path
):
    if not shares_files_with(client.api) or os.getuid():
        pytest.skip("needs root, and a daemon that sees these files")
    write("case.py", "import os\nprint('user', os.getuid())\n" + CALLS_LIBRARY)
    library(tmp_path / "work", 3000)
    axes = {"work": {"versions": {"1": "work"}}}
    write("matrix.yaml", {"base": slim_image, "axes": axes, "cases": [case("case.py")]})
    os.chown(tmp_path, 4321, 4321)
    socket, home = client.api.get_adapter(client.api.base_url).socket_path, f"/{uuid.uuid4().hex}"
    folders = {
        sys.base_prefix: "/python",
        sysconfig.get_path("purelib"): "/packages",
        installed: "/installed",
    }
    leakmatrix = f"/python/bin/python3.{sys.version_info[1]} -m leakmatrix"
    client.containers.run(
        slim_image,
        ["sh", "-c", f"{leakmatrix} run; {leakmatrix} prune --json >pruned.json"],
        volumes=[
            *(f"{folder}:{place}:ro" for folder, place in folders.items()),
            *(f"{tmp_path}:{home}", f"{socket}:/var/run/docker.sock"),
        ],
        environment={"HOME": home, "PYTHONPATH": "/installed:/packages", "LD_LIBRARY_PATH": "/python/lib"},
        working_dir=home,
        user="4321:4321",
        group_add=[os.stat(socket).st_gid],
        network_mode="none",
        remove=True,
    )
    ran = json.loads((tmp_path / "reports/latest/results.json").read_text())
    assert (ran["engine"], ran["trusted"]) == ("docker", True), ran["engine_reason"]
    assert rate(ran["results"][0]) == pytest.approx(3000, rel=0.05)
    assert "user 4321" in ran["results"][0]["log"]
    assert {path.lstat().st_uid for path in (tmp_path / "reports").rglob("*")} == {4321}
    assert len(json.loads((tmp_path / "pruned.json").read_text())["volumes"]) >= 3
