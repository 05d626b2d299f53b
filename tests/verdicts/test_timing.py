import random
from collections import Counter

import pytest

from leakmatrix.measurements.timing.compare import mark_slowdowns
from leakmatrix.measurements.timing.statistics import (
    Round,
    compare_timings,
    last_step,
    summarize_rounds,
)
from tests.builders import make_result, make_timing

AXES = {"cuda": ["11.8", "12.4"], "lib": ["1", "2", "3"]}


def simulated(rng, median_s, noise, rounds=10):
    """Rounds with process-to-process noise, one in twenty of them 10 to 100% slow."""
    medians = [
        median_s * rng.lognormvariate(0, noise) * (rng.uniform(1.1, 2) if rng.random() < 0.05 else 1)
        for _ in range(rounds)
    ]
    return summarize_rounds([Round(1, [median]) for median in medians])


def verdicts(ratio, noise, rounds=10, trials=2000):
    rng = random.Random(1)
    pairs = ((simulated(rng, 1, noise, rounds), simulated(rng, ratio, noise, rounds)) for _ in range(trials))
    found = Counter(compare_timings(*pair).verdict for pair in pairs)
    return Counter({verdict: times / trials for verdict, times in found.items()})


@pytest.mark.parametrize(("noise", "rounds"), [(0.005, 10), (0.015, 10), (0.1, 10), (0.015, 3), (0.05, 5)])
def test_identical_cells_are_called_different_in_under_one_percent(noise, rounds):
    shares = verdicts(1, noise, rounds)
    assert shares["slower"] + shares["faster"] < 0.01


@pytest.mark.parametrize("noise", [0.005, 0.01, 0.015])
def test_a_five_percent_slowdown_is_found_in_95_percent(noise):
    assert verdicts(1.05, noise)["slower"] >= 0.95


def test_processes_that_land_in_one_of_two_modes_are_not_called_different():
    rng = random.Random(4)

    def cell():
        return summarize_rounds([Round(1, [rng.choice([1, 1.3]) * rng.gauss(1, 0.005)]) for _ in range(10)])

    assert sum(compare_timings(cell(), cell()).verdict in ("slower", "faster") for _ in range(2000)) < 20


def test_noise_that_could_hide_a_regression_is_ambiguous_not_same():
    assert verdicts(1.1, 0.2, trials=300)["same"] == 0


@pytest.mark.parametrize("rounds", [3, 5, 6, 10, 30])
def test_the_interval_holds_the_true_median(rounds):
    rng = random.Random(2)
    intervals = [simulated(rng, 1, 0.015, rounds).interval_s for _ in range(1000)]
    assert sum(low <= 1 <= high for low, high in intervals) >= 935  # 950, less two standard errors


def test_the_first_call_and_the_reference_stand_apart():
    timing = summarize_rounds([Round(320e-6, [26e-6] * 18 + [90e-6] * 2, [13e-6] * 5)] * 3)
    assert (timing.first_call_s, timing.median_s, timing.p95_s) == (320e-6, 26e-6, 90e-6)
    assert (timing.reference_s, timing.ratio) == (13e-6, 2)


def test_disturbed_rounds_are_listed_and_never_averaged_in():
    quiet, throttled = Round(1, [1.0]), Round(9, [9.0], [], "the GPU was throttled")
    timing = summarize_rounds([quiet, throttled, quiet, Round(1, []), quiet])
    assert timing.rounds_s == [1, 1, 1]
    assert timing.discarded == ["round 2: the GPU was throttled", "round 4: no step was timed"]
    assert summarize_rounds([quiet, quiet, throttled, throttled]) is None


def test_rounds_without_any_spread_still_compare():
    zero, one, two = (summarize_rounds([Round(0, [s], [0.0])] * 3) for s in (0.0, 1.0, 2.0))
    assert [compare_timings(*pair).verdict for pair in [(zero, zero), (one, two), (two, one)]] == [
        "same",
        "slower",
        "faster",
    ]
    assert compare_timings(one, make_timing(2, rounds_s=[2])).verdict == "ambiguous"


def timed(cuda, lib, median_s, **fields):
    return make_result(cell={"cuda": cuda, "lib": lib}, timing=make_timing(median_s), **fields)


def test_only_the_version_that_brings_a_regression_is_marked():
    results = [timed("12.4", "3", 1.5), timed("12.4", "1", 1), timed("12.4", "2", 1.5)]
    slower = [result.timing.slower for result in mark_slowdowns(results, AXES)]
    assert slower[:2] == [None, None]
    assert (slower[2].axis, slower[2].than) == ("lib", "1")
    assert slower[2].interval[0] < 1.5 < slower[2].interval[1]


def test_a_version_without_timing_is_stepped_over():
    broken = make_result(cell={"cuda": "12.4", "lib": "2"}, status="failed")
    marked = mark_slowdowns([timed("12.4", "1", 1), broken, timed("12.4", "3", 2)], AXES)
    assert marked[2].timing.slower.than == "1"


@pytest.mark.parametrize(
    "later",
    [
        timed("11.8", "2", 1.06),
        timed("12.4", "2", 2),
        timed("11.8", "2", 2, gpu="H200"),
        timed("11.8", "2", 2, host="another"),
        timed("11.8", "2", 2, case="another"),
    ],
)
def test_small_or_incomparable_slowdowns_are_not_marked(later):
    assert not any(result.is_finding for result in mark_slowdowns([timed("11.8", "1", 1), later], AXES))


def test_a_step_is_told_from_noise():
    rng = random.Random(3)

    def nights(level, number):
        return [level * rng.lognormvariate(0, 0.015) for _ in range(number)]

    assert sum(last_step(nights(1, 30)) is not None for _ in range(1000)) < 10
    steps = [last_step(nights(1, 20) + nights(1.2, 10)) for _ in range(200)]
    assert sum(step is not None and step.index == 20 for step in steps) >= 190
    assert last_step([*nights(1, 10), 2, *nights(1, 10)]) is None
    assert last_step(nights(1, 10) + nights(3, 10) + nights(2, 10)).index == 20
