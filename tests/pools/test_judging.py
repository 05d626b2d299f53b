"""Generated series of pools, judged."""

import random

import pytest

from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.samples import Samples
from leakmatrix.probe.cell.pools import PoolTable
from leakmatrix.probe.cell.steps import next_sample

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
STEPS, STEP_S, FREE = 4096, 0.01, 20 * GIB


def segments(size):
    return -(-size // (2 * MIB)) * 2 * MIB


def verdict(live=None, reserved=None, *, outside=lambda x: 0, heap=lambda x: 0, trace=None, **pool):
    """Each argument gives a level after x iterations. `outside` is what is taken from the driver directly."""
    xs, jitter = [0], random.Random(0)
    while xs[-1] < STEPS:
        xs.append(next_sample(xs[-1], STEPS, STEPS, jitter))
    pool = {"name": "torch", "resource": "device"} | pool

    def driver(x):
        return outside(x) + (reserved(x) if reserved else 0)

    table = PoolTable()
    for x in xs:
        level = {"live": live and live(x), "reserved": reserved and reserved(x)}
        table.add([pool | level], {pool["resource"]: driver(x)})
    starts = [0, *(x + 1 for x in xs[:-1])]
    series = {
        "x": xs,
        "seconds": [x * STEP_S for x in xs],
        "ledger": {"heap": list(map(heap, starts)), pool["resource"]: list(map(driver, starts))},
        "gauge": {"device": [segments(driver(x)) for x in xs]} if pool["resource"] == "device" else {},
        "pools": table.series(),
    }
    room = {"device": FREE, "heap": 100 * GIB}
    recording = {"why": "iterations", "ledger": True, "series": series, "room": room, "trace": trace or {}}
    return judge(Samples.model_validate({"mode": "steps", "gpu": True, "recordings": [recording]}))


def rates(found):
    return [(leak.resource, leak.pool, leak.idle, leak.per_iteration) for leak in found.leaks]


def near(rate):
    return pytest.approx(rate, rel=0.02)


def test_a_leak_in_a_warm_pool_runs_out_with_the_idle_blocks_counted():
    found = verdict(lambda x: 2 * MIB * x, lambda x: 12 * GIB, heap=lambda x: 800 * x)
    assert rates(found) == [("device", "torch", False, 2 * MIB), ("heap", None, False, 800)]
    assert found.leaks[1].symptom_of == "device"
    assert found.leaks[0].seconds_left == near((FREE + 12 * GIB) / (2 * MIB) * STEP_S)
    assert "GPU memory runs out" in found.reason


def test_a_pools_own_limit_comes_before_the_gpus():
    found = verdict(lambda x: MIB * x, lambda x: 8 * GIB, name="jax", limit=8 * GIB)
    assert found.leaks[0].seconds_left == near(8 * GIB / MIB * STEP_S)


@pytest.mark.parametrize("rate", [512, 4 * KIB, 600 * KIB, 3 * MIB])
def test_the_reservation_is_not_counted_again(rate):
    assert rates(verdict(lambda x: rate * x, lambda x: segments(rate * x))) == [
        ("device", "torch", False, rate)
    ]


def test_a_small_leak_beside_a_growing_pool_is_its_own_finding():
    found = verdict(lambda x: MIB * x, lambda x: segments(MIB * x), outside=lambda x: 256 * x)
    assert rates(found) == [("device", "torch", False, MIB), ("device", None, False, near(256))]
    assert not any(leak.symptom_of for leak in found.leaks)


def test_much_heap_beside_a_pool_is_its_own_finding():
    found = verdict(lambda x: MIB * x, lambda x: 12 * GIB, heap=lambda x: 100 * KIB * x)
    assert [(leak.resource, leak.symptom_of) for leak in found.leaks] == [("device", None), ("heap", None)]


@pytest.mark.parametrize(
    ("reserved", "faster"), [(lambda x: 64 * KIB * x, False), (lambda x: 8 * x * x, True)]
)
def test_fragmentation_names_no_time(reserved, faster):
    found = verdict(lambda x: MIB, lambda x: MIB + reserved(x), heap=lambda x: 300 * x)
    assert (found.leaks[0].idle, found.leaks[0].accelerating) == (True, faster)
    assert [leak.resource for leak in found.leaks] == ["device", "heap"]
    assert "idle blocks" in found.reason and "runs out" not in found.reason


def test_idle_blocks_that_level_off_are_bounded():
    found = verdict(lambda x: MIB, lambda x: segments(MIB * min(x + 1, 300)))
    assert found.status == "bounded" and "in idle blocks of PyTorch's pool" in found.reason


def test_a_cache_that_fills_inside_a_warm_pool_is_bounded():
    found = verdict(lambda x: MIB * min(x, 300), lambda x: GIB)
    assert found.status == "bounded" and "in use in PyTorch's pool" in found.reason


def test_a_pass_states_a_limit_that_holds_inside_the_pool():
    def noise(x):
        return random.Random(x).randrange(8 * MIB)

    tidy = verdict(noise, lambda x: GIB)
    assert tidy.status in ("clean", "bounded")
    rate = int(2 * tidy.limits["device"])
    assert verdict(lambda x: noise(x) + rate * x, lambda x: GIB).status == "leak"


def test_a_pool_that_gives_only_its_size_could_hide_that_much():
    found = verdict(None, lambda x: 64 * MIB, resource="pinned")
    assert (found.status, found.limits["pinned"]) == ("clean", 64 * MIB / STEPS)


def test_a_pool_that_cannot_be_read_is_unwatched():
    found = verdict(problem="its allocator is pluggable")
    assert found.status == "clean" and "device" in found.unwatched and "device" not in found.limits
    assert "its allocator is pluggable" in found.reason and "GPU memory an iteration" not in found.reason
    assert "runs out" not in verdict(problem="unknown", heap=lambda x: 800 * x).reason


def test_blocks_that_the_ledger_sees_too_are_counted_once():
    assert rates(verdict(lambda x: MIB * x, outside=lambda x: MIB * x)) == [("device", "torch", False, MIB)]


def test_the_line_that_keeps_blocks_wins_over_a_result_that_varies():
    def line(text, gained, blocks):
        amounts = {"alive": gained, "gained": gained, "more_blocks": blocks}
        return {"name": "torch", "resource": "device", "python_line": text, **amounts}

    trace = {"pool_lines": [line("a.py:1: last = f()", 4 * MIB, 0), line("a.py:2: kept += [g()]", MIB, 256)]}
    found = verdict(lambda x: 4 * KIB * x, lambda x: GIB, trace=trace)
    assert found.leaks[0].python_line == "a.py:2: kept += [g()]"


@pytest.mark.parametrize(
    ("levels", "correction"),
    [
        ([{"live": 0, "reserved": GIB}, {"live": MIB, "reserved": GIB}], MIB),
        ([{"live": 0, "reserved": 0}, {"live": MIB, "reserved": 2 * MIB}], 0),
        ([None, {"live": MIB, "reserved": GIB, "limit": GIB}], MIB - GIB),
    ],
)
def test_growth_inside_a_pool_counts_towards_the_loops_share(levels, correction):
    table = PoolTable()
    for level in levels:
        table.add([{"name": "jax", "resource": "device", **level}] if level else [], {"device": 0})
    assert table.correction("device") == correction
