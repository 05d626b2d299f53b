"""Environments that exist already."""

import json
import shutil

import pytest

from leakmatrix import UsageError, make_plan, read_matrix
from leakmatrix.execute.host import static_skip_reason
from leakmatrix.stacks.environments import describe_environment
from tests.stacks.supplies import CALLS_MODULE, case, environment, rate, snapshot, wheel


def matrix(*names, **more):
    versions = {name: {"python": f"envs/{name}/bin/python"} for name in names}
    return {"axes": {"stack": {"versions": versions}}, "cases": [case("case.py")]} | more


@pytest.fixture(autouse=True)
def old(write, tmp_path):
    write("case.py", CALLS_MODULE)
    return environment(tmp_path / "envs/old", wheel(tmp_path / "wheels", "1.0", 3000))


def test_they_are_used_as_they_are_pinned_and_resumed(measure, tmp_path):
    new = environment(tmp_path / "envs/new", wheel(tmp_path / "wheels", "2.0"))
    before = snapshot(tmp_path / "envs")
    first = measure(matrix("old", "new"), engine="auto", offline=True)
    assert (rate(first["old"]), rate(first["new"])) == (pytest.approx(3000, rel=0.1), 0)
    assert snapshot(tmp_path / "envs") == before
    pins = json.loads((tmp_path / "matrix.lock").read_text())["pins"]["environments"]
    assert (pins["stack old"]["widget"], pins["stack new"]["widget"]) == ("1.0", "2.0")
    shutil.rmtree(new)
    environment(new, wheel(tmp_path / "wheels", "3.0", 5000))
    resumed = measure(None, engine="auto", offline=True, resume=True)
    assert resumed["old"] == first["old"] and rate(resumed["new"]) == pytest.approx(5000, rel=0.1)
    shutil.rmtree(new)
    environment(new, wheel(tmp_path / "wheels", "2.0"))
    frozen = measure(None, frozen=True, only={"stack": ["new"]})["new"]
    assert frozen["status"] == "error" and "widget is 2.0, not 3.0" in frozen["reason"]


def test_packages_add_only_what_it_lacks(measure, write, tmp_path):
    wheel(tmp_path / "wheels", "2.0")
    wheel(tmp_path / "wheels", "1.0", name="helper", requires=["widget", "inner"])
    wheel(tmp_path / "wheels", "1.0", name="inner")
    write("case.py", "import helper, inner\n" + CALLS_MODULE)
    result = measure(matrix("old", packages=["--no-index", "-f wheels", "helper", "widget==2.0"]))["old"]
    assert rate(result) == pytest.approx(3000, rel=0.1)


def test_a_change_to_an_editable_project_changes_its_state(old, write):
    code = write("lib/mine/mine.py", "")
    origin = {"url": code.parent.as_uri(), "dir_info": {"editable": True}}
    next(old.glob("lib/*/site-packages/*.dist-info")).joinpath("direct_url.json").write_text(
        json.dumps(origin)
    )
    before = describe_environment(str(old / "bin/python")).state()
    write("lib/mine/notes.txt", "")
    assert describe_environment(str(old / "bin/python")).state() == before
    code.write_text("changed = True")
    assert describe_environment(str(old / "bin/python")).state() != before


def test_docker_skips_them(write):
    (job,) = make_plan(read_matrix(write("matrix.yaml", matrix("old")))).jobs
    assert "does not run in a container" in static_skip_reason(job, [], "", "docker")
    assert static_skip_reason(job, [], "", "auto") is None


def test_a_python_that_is_not_one(measure, write):
    with pytest.raises(UsageError, match="envs/gone/bin/python does not exist"):
        measure(matrix("gone"))
    script = write("envs/odd/bin/python", "#!/bin/sh\necho hello\n")
    with pytest.raises(UsageError, match="is not a Python"):
        measure(matrix("odd"))
    script.chmod(0o755)
    result = measure(None)["odd"]
    assert result["status"] == "error" and "is not a working Python" in result["reason"]
