import pytest

from leakmatrix.decide.differences import differences
from leakmatrix.model.results import Leak
from tests.builders import make_result, make_timing

CLEAN, FAILED, LEAK = (make_result(status=status) for status in ("clean", "failed", "leak"))


def leaking(rate, measured_by="ledger", **fields):
    leak = Leak(resource="heap", per_iteration=rate, measured_by=measured_by)
    return make_result(status="leak", leaks=[leak], **fields)


def timed(median_s, noise=0.005, **fields):
    return make_result(timing=make_timing(median_s, noise=noise), **{"measured": ["timing"], **fields})


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (CLEAN, make_result(status="bounded"), ["unchanged"]),
        (CLEAN, LEAK, ["new leak"]),
        (LEAK, CLEAN, ["fixed"]),
        (LEAK, FAILED, ["crash"]),
        (FAILED, FAILED, ["unchanged"]),
        (FAILED, LEAK, ["fixed", "new leak"]),
        (LEAK, make_result(status="leak", resource="stream"), ["new leak", "fixed"]),
        (leaking(100), leaking(200), ["worse leak"]),
        (leaking(200), leaking(100), ["smaller leak"]),
        (leaking(100), leaking(120, "gauge"), ["unchanged"]),
        (leaking(100), leaking(150, limits={"heap": 64}), ["unchanged"]),
        (make_result(status="leak", rate=None), make_result(status="leak", rate=None), ["unchanged"]),
        (timed(1), timed(1.5), ["slower"]),
        (timed(1), timed(1.05), ["slightly slower"]),
        (timed(1), timed(0.5), ["faster"]),
        (timed(1, 0.3), timed(1.01, 0.3), ["ambiguous"]),
    ],
)
def test_kinds(before, after, kinds):
    assert [difference.kind for difference in differences(before, after)] == kinds


@pytest.mark.parametrize(
    "after",
    [
        None,
        make_result(status="skipped"),
        make_result(status="inconclusive"),
        make_result(unwatched=["heap"]),
        make_result(limits={"heap": 8192}),
        timed(1),
    ],
)
def test_a_leak_that_could_not_have_been_seen_is_not_fixed(after):
    assert {difference.kind for difference in differences(LEAK, after)} == {"unmeasured"}


def test_a_leak_in_a_second_pool_makes_the_resource_worse():
    torch, cupy = (Leak(resource="device", per_iteration=1024, pool=pool) for pool in ("torch", "cupy"))
    before, after = (make_result(status="leak", leaks=leaks) for leaks in ([torch], [torch, cupy]))
    (difference,) = differences(before, after)
    assert difference.text == "leaks 2 KiB of GPU memory per iteration, up from 1 KiB of GPU memory"


def test_a_script_that_ran_longer_at_the_same_rate_is_unchanged():
    leaks = (Leak(resource="heap", per_iteration=None, per_second=1024, growth=n * 1024) for n in (5, 50))
    (difference,) = differences(*(make_result(status="leak", leaks=[leak]) for leak in leaks))
    assert difference.text == "still leaks 1 KiB of heap per second"


def test_timings_never_cross_gpu_models():
    (difference,) = differences(timed(1, gpu="H100"), timed(2, gpu="H200"))
    assert (difference.kind, difference.ratio) == ("unmeasured", None)
