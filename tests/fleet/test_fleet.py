"""A fleet of two hosts: `north` has GPUs of the models A and B, and `south` one of A."""

import json
import os
import signal
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from distributed import Client

from leakmatrix.fleet import file_transfer
from tests.fake_gpus.library import FakeGpus
from tests.faults.harness import is_alive, measure, wait_for
from tests.fleet.cluster import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("fleet"))) as made:
        for name, models in (("north", "AB"), ("south", "A")):
            made.host(name, env=FakeGpus(tmp_path_factory.mktemp("gpus"), *models).env)
        yield made


@pytest.fixture
def client(cluster):
    with Client(cluster.address, set_as_default=False) as connected:
        connected.wait_for_workers(3, timeout=180)
        yield connected


@pytest.fixture
def on_fleet(cluster, client, write):
    return lambda matrix, **options: measure(
        write("matrix.yaml", matrix), scheduler=cluster.address, **options
    )


def test_workers_listen_only_on_the_way_to_the_scheduler(client):
    workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    sockets = [
        each for worker in workers for owner in (worker, worker.parent()) for each in owner.net_connections()
    ]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.slow
def test_jobs_carry_their_files_and_the_lock_comes_back(cluster, client, run, write, tmp_path):
    write("data/word.txt", "beside")
    for version in "12":
        write(f"vendor/{version}/bin/tool", f"#!/bin/sh\necho version {version}\n").chmod(0o755)
    with tarfile.open(tmp_path / "vendor/2.tar", "w") as archive:
        archive.add(tmp_path / "vendor/2", "lib-2")
    (tmp_path / "link").symlink_to("data/word.txt")
    script = "import os\nprint(__file__, open('link').read())\nos.system('tool')\ndef step(_): pass\n"
    write("ünïcode case.py", script)
    axes = {"lib": {"versions": {"1": "vendor/1", "2": "vendor/2.tar"}}}
    ran = run(
        {"axes": axes, "cases": [{"path": "ünïcode case.py", "gpu": False}]}, "--scheduler", cluster.address
    )
    assert (ran.code, ran.run["engine"], ran.run["complete"]) == (0, "local", True)
    for version in "12":
        result = ran.one(lib=version)
        assert result["log"].startswith(str(cluster.folder / result["host"] / "cache"))
        assert result["log"].endswith(f" beside\nversion {version}\n")
    assert "lib 2" in json.loads((tmp_path / "matrix.lock").read_text())["pins"]["archives"]
    checks = sorted((check["host"], check["cell"]["host"], check["status"]) for check in ran.run["controls"])
    assert checks == [(host, host, status) for host in ("north", "south") for status in ("clean", "leak")]


def test_each_model_gets_a_result_and_timing_stays_on_one_gpu(on_fleet, journal, write):
    write("v/1/empty", "")
    write("v/2/empty", "")
    timed = journal.case("timed", gpu=True, measure=["timing"], rounds=3)
    results = on_fleet(
        {"axes": {"lib": {"path": "v/{version}", "versions": [1, 2]}}, "cases": [timed]}
    ).results
    assert [(r.cell["lib"], r.gpu, bool(r.timing)) for r in results] == [
        (v, m, True) for v in "12" for m in "AB"
    ]
    places = {(entry["file"].partition("/files/")[2], entry["gpu"]) for entry in journal.starts()}
    assert (len(journal.starts()), len(places)) == (12, 2)
    assert "MALLOC_TRIM_THRESHOLD_" not in journal.starts()[0]["env"]


@pytest.mark.slow
def test_killing_a_worker_loses_no_result_and_doubles_none(on_fleet, client, journal):
    cases = [journal.case("early"), *(journal.case(f"job{i}", held=True) for i in range(6))]
    arrived = []
    with ThreadPoolExecutor() as threads:
        running = threads.submit(on_fleet, {"cases": cases}, progress=lambda r, *_: arrived.append(r))
        try:
            wait_for(lambda: arrived)
            held = journal.await_starts(4)
            workers = client.run(lambda: (os.getpid(), os.environ["LEAKMATRIX_HOST"]))
            for pid, host in workers.values():
                if host == arrived[0].host:
                    os.kill(pid, signal.SIGKILL)
            cut = [e for e in held if f"/{arrived[0].host}/" in e["file"] and e["case"] != "early"]
            wait_for(lambda: not any(is_alive(entry["pid"]) for entry in cut))
        finally:
            journal.release()
        run = running.result()
    names = sorted(case["name"] for case in cases)
    assert sorted(result.case for result in arrived) == names
    assert sorted(entry["case"] for entry in journal.entries(event="end")) == names
    assert len(journal.starts()) == len(cases) + len(cut) > len(cases)
    assert run.complete and {result.status for result in run.results} == {"clean"}


def test_killing_the_runner_frees_the_fleet_and_resume_finishes(cluster, client, background, write, journal):
    file = write("matrix.yaml", {"cases": [journal.case("early"), journal.case("late", held=True)]})
    runner = background("leakmatrix", "run", "--engine", "local", "--scheduler", cluster.address)
    runner.says("clean: early")
    (late,) = journal.await_starts(1, case="late")
    runner.process.kill()
    wait_for(lambda: not is_alive(late["pid"]))
    wait_for(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.task_metadata)))
    journal.release()
    run = measure(file, scheduler=cluster.address, resume=True)
    assert [result.status for result in run.results] == ["clean", "clean"]
    assert len(journal.starts(case="early")) == 1


@pytest.mark.slow
def test_a_job_prefers_the_host_that_has_its_components(on_fleet, journal, write):
    for version in "123456":
        write(f"v/{version}/file", version)

    def hosts(versions):
        axes = {"preferred": {"path": "v/{version}", "versions": list(versions)}}
        return [result.host for result in on_fleet({"axes": axes, "cases": [journal.case("job")]}).results]

    first = dict(zip("123456", hosts("123456"), strict=True))
    one_of_each = {host: version for version, host in first.items()}
    assert sorted(one_of_each) == ["north", "south"]
    for host, version in one_of_each.items():
        assert hosts(version) == [host]


def test_a_preference_leaves_no_worker_idle(on_fleet, journal, write):
    write("v/1/file", "")
    cases = [journal.case(f"job{i}", held=True) for i in range(6)]
    matrix = {"axes": {"shared": {"versions": {"1": "v/1"}}}, "cases": cases}
    with ThreadPoolExecutor() as threads:
        running = threads.submit(on_fleet, matrix)
        try:
            journal.await_starts(3)
        finally:
            journal.release()
        assert {result.host for result in running.result().results} == {"north", "south"}


def test_files_over_the_limit_fail_only_their_jobs(on_fleet, journal, write, tmp_path_factory):
    large = tmp_path_factory.mktemp("large")
    with (large / "sparse").open("w") as file:
        file.truncate(file_transfer.MAX_BYTES + 1)
    cases = [journal.case("big", gpu=True), journal.case("small", needs=[])]
    *big, small = on_fleet({"axes": {"lib": {"versions": {"1": str(large)}}}, "cases": cases}).results
    assert [(result.status, result.gpu) for result in big] == [("error", "A"), ("error", "B")]
    assert "at most 512 MiB" in big[0].reason
    assert small.status == "clean"
