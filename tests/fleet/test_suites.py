"""A fleet collects a suite on one of its workers, and then measures the tests."""

from contextlib import closing

import pytest

from tests.faults.harness import measure
from tests.fleet.cluster import Cluster


@pytest.mark.index
@pytest.mark.slow
def test_each_test_comes_back_with_its_result(write, tmp_path_factory):
    write("test_two.py", "def test_passes(): pass\ndef test_fails(): assert False")
    matrix = write("matrix.yaml", {"cases": [{"pytest": ".", "gpu": False, "iterations": 64}]})
    with closing(Cluster(tmp_path_factory.mktemp("fleet"))) as cluster:
        cluster.host("north")
        run = measure(matrix, scheduler=cluster.address, controls=False)
    assert [(result.case, result.status) for result in run.results] == [
        ("test_two.py::test_passes", "clean"),
        ("test_two.py::test_fails", "failed"),
    ]
