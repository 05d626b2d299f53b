"""A server is measured under its load, and whatever goes wrong with either gets a clear result."""

import json
import os
import re
import shutil
import socket
from pathlib import Path

import pytest

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.model.errors import UsageError
from leakmatrix.spec.reader import read_matrix

LOAD = "python3 -S ask.py {port} {iterations}"
PLAIN = "python3 app.py {port}"
SERVERS = {
    "uvicorn": {"serve": "uvicorn app:asgi --port {port} --lifespan off", "packages": ["uvicorn"]},
    "gunicorn": {"serve": "gunicorn -w 3 -b 127.0.0.1:{port} app:wsgi", "packages": ["gunicorn"]},
    "c++": {"path": "server.cpp", "serve": "./server {port}"},
}
index = pytest.mark.index


@pytest.fixture
def measure(write, tmp_path):
    shutil.copytree(Path(__file__).parent / "servers", tmp_path, dirs_exist_ok=True)

    def one(how="tidy", base=None, **more):
        case = {"name": "api", "serve": PLAIN, "load": LOAD, "gpu": False, "iterations": 256}
        matrix = write(
            "matrix.yaml",
            {"base": base, "cases": [case | {"env": {"HOW": how, "HOME": str(tmp_path)}} | more]},
        )
        options = RunOptions(engine="docker" if base else "local", controls=False, out=tmp_path / "reports")
        return run_matrix(read_matrix(matrix), options).results[0]

    return one


def is_gone(result):
    return not os.path.exists("/proc/" + re.search(r"pid (\d+)", result.log)[1])


@pytest.mark.parametrize(
    "name", [pytest.param("uvicorn", marks=index), pytest.param("gunicorn", marks=index), "c++"]
)
def test_a_leak_has_its_rate_per_request_and_its_line_and_the_tidy_form_passes(measure, name):
    result = measure("leak", **SERVERS[name])
    assert result.status == "leak", result.reason
    leak = result.leaks[0]
    assert leak.per_iteration == pytest.approx(10_000, rel=0.05)
    if name == "c++":
        assert leak.source_line.startswith("server.cpp:10")
    else:
        assert leak.holder == "app.history (list)"
        assert "frame = bytearray" in leak.python_line
    tidy = measure(**SERVERS[name], iterations=512)
    assert tidy.status in ("clean", "bounded"), tidy.reason
    assert tidy.reason.endswith("An iteration is one request.")


def test_the_pools_of_all_workers_are_added_up(measure, tmp_path):
    measure(serve="python3 pooled.py {port}", iterations=64)
    (job,) = (tmp_path / "reports/latest/jobs").iterdir()
    series = json.loads(job.read_text())["samples"]["recordings"][0]["series"]
    live = next(pool["live"] for pool in series["pools"] if pool["resource"] == "device")
    assert [level - live[0] for level in live] == [4096 * requests for requests in series["x"]]
    assert series["x"][-1] == 64


@pytest.mark.docker
def test_a_server_and_its_load_share_a_container(measure, base_image):
    result = measure("leak", base_image, iterations=128)
    assert [leak.holder for leak in result.leaks[:1]] == ["app.history (list)"], result.reason


def test_the_load_is_not_watched_and_a_server_may_refuse_while_it_starts(measure, write, tmp_path):
    write("greedy.py", "import sys\nkept = [bytearray(50_000) for _ in range(int(sys.argv[2]))]\nimport ask")
    result = measure("late", load=LOAD.replace("ask", "greedy"))
    assert result.status == "clean", result.reason
    assert is_gone(result)


@pytest.mark.slow
def test_timing_leaves_out_the_start_of_the_load(measure):
    timing = measure("sleep", measure="timing", rounds=3, load="sleep 0.1; " + LOAD).timing
    assert 0.004 < timing.median_s < 0.05


@pytest.mark.parametrize(
    ("how", "more", "words"),
    [
        ("die", {}, "exited with status 3 under load, after .* Its last output: the model is gone"),
        ("stubborn", {"timeout": 4, "iterations": 16}, "did not stop within 4 s of SIGTERM.* not stopping"),
        ("refuse", {}, "The load exited with status 1: The answer was .*503"),
        (
            "",
            {"serve": "echo pid $$ {port}; sleep 99", "timeout": 1},
            "did not start to listen .* output: pid",
        ),
        ("", {"serve": "echo pid $$; python3 -c 'import nowhere' {port}"}, "did not start.*named 'nowhere'"),
        ("", {"load": "sleep 99 # {port} {iterations}", "timeout": 3}, "did not answer a load of 8 requests"),
    ],
)
@pytest.mark.slow
def test_trouble_is_named_and_leaves_no_process(measure, how, more, words):
    result = measure(how, **more)
    assert result.status == "failed"
    assert re.search(words, result.reason), result.reason
    assert is_gone(result)


@index
def test_a_worker_that_crashes_is_named_although_it_is_replaced(measure):
    result = measure("crash", **SERVERS["gunicorn"])
    assert result.status == "failed"
    assert re.search("The server logged: .* was sent SIGSEGV", result.reason), result.reason


def test_a_fixed_port_that_is_taken_is_an_error(measure):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = measure(serve=PLAIN.replace("{port}", port), load=LOAD.replace("{port}", port))
    assert result.status == "error"
    assert result.reason.startswith(f"Port {port} is already in use. Write {{port}}")


def test_a_load_that_misses_the_server_does_not_pass(measure):
    result = measure("leak", load="true {port} {iterations}")
    assert result.status == "error"
    assert "the server slept all through it" in result.reason


def test_a_load_that_is_not_installed_is_an_error(measure):
    result = measure(load="no-such-tool {port} {iterations}")
    assert result.status == "error"
    assert "no-such-tool: not found" in result.reason or "no-such-tool: command not found" in result.reason


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"load": None}, "a server needs a load"),
        ({"serve": None}, "a load needs a server"),
        ({"load": "ask {port}"}, "must make {iterations} requests"),
        ({"load": "ask 80 {iterations}"}, "does not know the server's port"),
        ({"serve": "app {Port}"}, "{Port} is not filled in"),
        ({"command": "app"}, "a server has no command"),
    ],
)
def test_a_wrong_case_is_refused(measure, more, words):
    with pytest.raises(UsageError, match=re.escape(words)):
        measure(**more)
