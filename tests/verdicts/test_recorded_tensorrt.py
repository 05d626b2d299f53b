"""Samples of the real TensorRT 8.5.3 and 8.6.0 are judged again.

tests/gpu/test_tensorrt.py recorded them in Docker, on an H200 with driver 580.178.
"""

import gzip
import json
from pathlib import Path

import pytest

from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.samples import Samples

RECORDED = json.loads(gzip.decompress((Path(__file__).parent / "recorded/tensorrt.json.gz").read_bytes()))
CASES = ("idle", "execute", "shapes", "context", "engine", "runtime", "define", "build")


def verdict(name):
    return judge(Samples.model_validate(RECORDED[name]))


@pytest.mark.parametrize("version", ["8.5.3", "8.6.0"])
@pytest.mark.parametrize("case", CASES)
def test_a_bundled_case_is_clean(case, version):
    found = verdict(f"tensorrt_{case}_cpp {version}")
    assert found.status == "clean", found.reason
    assert found.limits["heap"] < 100
    assert found.limits["device"] < 1


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("context 8.5.3", {"stream": 1, "event": 2, "device": 2048, "heap": 28_100}),
        ("context 8.6.0", {"stream": 1, "event": 2, "device": 2048, "heap": 30_400}),
        ("engine 8.5.3", {"device": 1056, "heap": 6800}),
        ("engine 8.6.0", {"module": 1, "device": 1288, "heap": 208_000}),
        ("runtime 8.5.3", {"heap": 96}),
        ("runtime 8.6.0", {"heap": 502}),
    ],
)
def test_an_object_that_is_never_destroyed_is_a_leak(name, rates):
    found = verdict(name)
    assert found.status == "leak", found.reason
    assert {leak.resource: leak.per_iteration for leak in found.leaks} == pytest.approx(rates, rel=0.02)
    assert all(any("libnvinfer" in frame.library for frame in leak.stack) for leak in found.leaks)
