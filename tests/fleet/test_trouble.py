"""Fleets that are empty, out of reach, mismatched, or falling apart."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.store.runs import load_run
from tests.fake_gpus.library import FakeGpus
from tests.faults.harness import is_alive, measure, wait_for
from tests.fleet.cluster import LOOPBACK, Cluster, tls_settings


@pytest.fixture
def matrix(write, journal):
    return write("matrix.yaml", {"cases": [journal.case("job")]})


@pytest.fixture
def cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("fleet"))) as made:
        yield made


@pytest.fixture
def other_version(tmp_path_factory):
    """The environment in which leakmatrix takes itself for another release."""
    folder = tmp_path_factory.mktemp("site") / "leakmatrix-99.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: leakmatrix\nVersion: 99.0\n")
    return {"PYTHONPATH": str(folder.parent)}


@pytest.fixture
def closed_port():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        yield refusing.getsockname()[1]


def test_a_scheduler_out_of_reach(matrix, closed_port, background, monkeypatch):
    monkeypatch.setenv("LEAKMATRIX_FLEET_TIMEOUT", "1")
    address = f"tcp://127.0.0.1:{closed_port}"
    with pytest.raises(LeakmatrixError, match=f"The scheduler at {address} does not answer"):
        measure(matrix, scheduler=address)
    worker = background("leakmatrix", "worker", address)
    assert worker.wait() == 3
    assert f"error: The scheduler at {address} does not answer" in worker.output
    assert "Traceback" not in worker.output
    assert not list((matrix.parent / "reports").iterdir())


@pytest.mark.parametrize("address", ["smoke://127.0.0.1:{}", "tcp://127.0.0.1:port", "tls://127.0.0.1:{}"])
def test_an_address_that_cannot_work(matrix, address, closed_port):
    with pytest.raises(UsageError, match="Write it like"):
        measure(matrix, scheduler=address.format(closed_port))


def test_no_workers_and_other_versions(cluster, matrix, other_version, background, monkeypatch):
    refused = background("leakmatrix", "run", "--scheduler", cluster.address, env=other_version)
    assert refused.wait() == 3
    assert "The scheduler has leakmatrix" in refused.output and "this runner 99.0" in refused.output
    monkeypatch.setenv("LEAKMATRIX_FLEET_TIMEOUT", "2")
    with pytest.raises(LeakmatrixError, match=r"has no leakmatrix workers.*leakmatrix worker"):
        measure(matrix, scheduler=cluster.address)
    cluster.host("ahead", env=other_version).says("joined")
    with pytest.raises(LeakmatrixError, match=r"ahead has 99\.0.*Install the same"):
        measure(matrix, scheduler=cluster.address)


@pytest.mark.slow
def test_workers_whose_gpu_is_lost_leave(cluster, write, journal, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LEAKMATRIX_FLEET_TIMEOUT", "5")
    fake = FakeGpus(tmp_path_factory.mktemp("gpus"), "A", "A", "B")
    cluster.host("host", env=fake.env).says("joined")
    file = write("matrix.yaml", {"cases": [journal.case(f"job{i}", gpu=True, held=True) for i in range(5)]})
    with ThreadPoolExecutor() as threads:
        running = threads.submit(measure, file, scheduler=cluster.address)
        journal.await_starts(3)
        fake.set("GPU-fake-0", "lost")
        fake.set("GPU-fake-2", "lost")
        journal.release()
        results = running.result().results
    assert sorted(r.status for r in results if r.gpu == "A") == ["clean"] * 4 + ["error"]
    reasons = [r.reason for r in results if r.gpu == "B" and r.status == "error"]
    assert sum("no longer answers" in reason for reason in reasons) == 1
    assert sum("no worker with the GPU B left" in reason for reason in reasons) == 4


@pytest.mark.slow
def test_tls_a_late_host_and_the_death_of_the_scheduler(
    background, write, journal, tmp_path, tmp_path_factory
):
    tls = tls_settings(tmp_path_factory.mktemp("tls"))
    with closing(Cluster(tmp_path_factory.mktemp("fleet"), tls)) as cluster:
        file = write("matrix.yaml", {"cases": [journal.case("early"), journal.case("late", held=True)]})
        with pytest.MonkeyPatch.context() as patch, pytest.raises(LeakmatrixError, match="does not answer"):
            patch.setenv("LEAKMATRIX_FLEET_TIMEOUT", "1")
            measure(file, scheduler=cluster.address.replace("tls", "tcp"))
        runner = background("leakmatrix", "run", "--engine", "local", "--scheduler", cluster.address, env=tls)
        runner.says("Waiting for a worker")
        first = cluster.host("first")
        runner.says("clean: early")
        (late,) = journal.await_starts(1, case="late")
        as_launchers_do = ["--preload", "leakmatrix.fleet.station", "--no-nanny", "--nthreads", 1]
        env = {"LEAKMATRIX_HOST": "second"}
        cluster.start("second", "dask", "worker", cluster.address, *as_launchers_do, *LOOPBACK, env=env)
        runner.says("leak: self-check control_leak (host second)")
        runner.says("clean: self-check control_empty (host second)")
        cluster.scheduler.process.kill()
        assert runner.wait() == 3
        wait_for(lambda: not is_alive(late["pid"]))
        first.wait()
    early, lost = load_run(tmp_path / "reports").results
    assert (early.status, lost.status) == ("clean", "error")
    assert "stopped answering" in lost.reason and "--resume" in lost.reason
    assert "Traceback" not in runner.output
