"""Seeded series whose answer is known by construction."""

from collections import Counter

import numpy as np
import pytest

from leakmatrix.measurements.leak.readings import scale_of
from leakmatrix.measurements.leak.trend import Scale, read_trend
from tests.verdicts.simulation import ITERATIONS as I
from tests.verdicts.simulation import LONGEST, verdict

MIB = 1 << 20
HEAP = scale_of("ledger", "heap")


def size(chance):
    return int(10 ** chance.uniform(1.5, 6))


def cache(chance):
    return np.minimum(I, chance.integers(2, 1500)) * size(chance)


def keyed_cache(chance):
    keys = chance.integers(10, 1001)
    filled_at = np.cumsum(chance.geometric(1 - np.arange(keys) / keys))
    return np.searchsorted(filled_at, I) * size(chance)


def jumps(chance):
    return sum((chance.integers(1, 4096) <= I) * size(chance) for _ in range(chance.integers(1, 4)))


def sawtooth(chance):
    return (I + chance.integers(2000)) % chance.integers(2, 2000) * size(chance)


def churn(chance):
    """The last few hundred blocks, of random sizes."""
    held = np.cumsum(chance.integers(1, 2 * size(chance), LONGEST))
    count = chance.integers(1, 500)
    return held - np.concatenate([np.zeros(count, int), held[:-count]])


def pool(chance):
    return np.maximum.accumulate(chance.poisson(chance.uniform(2, 100), LONGEST // 16 + 1)).repeat(16)[
        :LONGEST
    ] * size(chance)


def wave(chance):
    return (1 + np.sin(I / chance.uniform(5, 400) + chance.uniform(0, 7))) * 100 * size(chance)


BOUNDED = [cache, keyed_cache, jumps, sawtooth, churn, pool, wave]


def test_false_alarms_stay_under_one_in_a_thousand():
    chance, statuses = np.random.default_rng(2026), Counter()
    for count in range(3000):
        shapes = chance.choice(BOUNDED, 1 + count % 2)
        statuses[verdict(sum(shape(chance) for shape in shapes)).status] += 1
    assert statuses["leak"] < 3, statuses
    assert statuses["inconclusive"] < 0.05 * 3000, statuses


@pytest.mark.parametrize("shape", BOUNDED)
def test_a_leak_is_found_behind(shape):
    chance = np.random.default_rng(7)
    for _ in range(20):
        noise = shape(chance)
        rate = max(32, np.ptp(noise[2000:]) / 500)
        found = verdict(noise + rate * I)
        assert found.status == "leak"
        assert found.leaks[0].per_iteration == pytest.approx(rate, rel=0.02)


@pytest.mark.parametrize(
    ("levels", "rate"),
    [(I // 200 * 48, 48 / 200), (np.maximum(0, I - 500) * 32, 32), (I // 33 * 4096, 4096 / 33)],
    ids=["rare and small", "late", "in blocks"],
)
def test_faint_leaks(levels, rate):
    assert verdict(levels).leaks[0].per_iteration == pytest.approx(rate, rel=0.02)


@pytest.mark.parametrize("every", [4, 100, 839, 3000])
def test_a_staircase_of_gpu_memory_is_a_rate(every):
    found = verdict(I // every * 2 * MIB, method="gauge", resource="device")
    assert found.leaks[0].per_iteration == pytest.approx(2 * MIB / every, rel=0.1)


@pytest.mark.parametrize("step_seconds", np.geomspace(0.005, 0.35, 24))
def test_a_slow_staircase_is_never_clean(step_seconds):
    found = verdict(I // 32 * 4112, step_seconds)
    assert found.status == "leak" if found.iterations >= 140 else found.status != "clean"


def vector(factor, phase):
    """The capacity of a buffer that gains one item an iteration."""
    return factor ** (np.ceil(np.log(I + 1) / np.log(factor) - phase) + phase)


@pytest.mark.parametrize("factor", [1.25, 1.5, 2, 3, 4])
def test_a_buffer_that_grows_by_a_factor_leaks_until_it_stops(factor):
    for phase in np.arange(0, 1, 0.1):
        assert verdict(vector(factor, phase) * 1024).status == "leak", phase
        assert verdict(np.minimum(vector(factor, phase), 1000) * 1024).status == "bounded", phase


def test_what_levels_off_is_bounded_and_what_never_grows_is_clean():
    assert verdict(np.minimum(I, 1000) * 4096).status == "bounded"
    assert verdict((I > 3000) * 64 * MIB).status == "bounded"
    assert verdict((I > 0) * 64 * MIB).status == "clean"


@pytest.mark.parametrize("period", [300, 700, 1500])
@pytest.mark.parametrize("step_seconds", [1e-6, 1e-4])
def test_where_in_a_sawtooth_the_loop_ends_changes_nothing(period, step_seconds):
    tooth = I % period * 4096
    assert verdict(tooth, step_seconds).status == "clean"
    assert verdict(tooth + (I > 3000) * 64 * MIB, step_seconds).status == "bounded"


def test_one_high_last_sample_is_a_jump_only_if_it_is_a_new_level():
    tooth_then_floors = [(x, x % 10 * MIB * (x < 20)) for x in range(64)]
    kinds = [read_trend([*tooth_then_floors, (64, last * MIB)], Scale(3, 1)).kind for last in (5, 50)]
    assert kinds == ["flat", "levelled"]


@pytest.mark.parametrize(("creep", "kind"), [(0, "unsure"), (0.25, "unsure"), (50, "growing")])
def test_a_creep_too_small_to_count_does_not_make_a_leak_of_two_steps(creep, kind):
    points = [(x, creep * x + MIB * ((x > 2500) + (x > 3200))) for x in range(0, 4096, 64)]
    assert read_trend(points, HEAP).kind == kind


def beside_threads(chance, rate):
    """A script's 3,000 turns, sampled while two other threads may each hold 70 kB for a turn of their own."""
    turns = np.unique(np.geomspace(1, 3000, 200).astype(int))
    others = chance.binomial(2, 0.25, len(turns)) * 70_000 + chance.integers(6000, size=len(turns))
    return read_trend(list(zip(turns.tolist(), (rate * turns + others).tolist(), strict=True)), HEAP)


def test_a_small_leak_beside_other_threads_work_seldom_passes():
    chance = np.random.default_rng(3)
    kinds = Counter(beside_threads(chance, 50).kind for _ in range(300))
    assert kinds["flat"] + kinds["levelled"] < 0.1 * 300, kinds


def test_other_threads_work_alone_passes():
    chance = np.random.default_rng(3)
    kinds = Counter(beside_threads(chance, 0).kind for _ in range(300))
    assert not kinds["growing"] and kinds["unsure"] < 0.02 * 300, kinds


def test_clean_could_have_seen_the_leak_that_it_states():
    clean = verdict(I * 0)
    assert "would have shown" in clean.reason
    assert verdict(I * clean.limits["heap"]).status == "leak"


def test_a_settled_loop_is_stopped_early():
    assert verdict(I * 0).iterations < verdict(I * 64).iterations
