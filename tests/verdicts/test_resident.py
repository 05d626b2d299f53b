"""Resident memory that rises, but not as a leak does."""

import pytest

from leakmatrix.measurements.leak.resident import read_resident
from leakmatrix.model.samples import Series

MIB = 1 << 20
TURNS = list(range(100, 3300, 100))


def kind_of(held, garbage=0, period=2):
    heap = [garbage * (index % period) for index in range(len(TURNS))]
    gauge = {"resident": [level - counted for level, counted in zip(held, heap, strict=True)]}
    series = Series(x=TURNS, seconds=TURNS, ledger={"heap": heap}, gauge=gauge, held=held, capacity=held)
    return read_resident(series, [])[0].trend.kind


@pytest.mark.parametrize(
    ("rate", "garbage", "kind"),
    [(1000, 0, "growing"), (1000, 3 * MIB, "unsure"), (20_000, 3 * MIB, "growing")],
    ids=["alone", "within the churn", "beyond the churn"],
)
def test_growth_within_the_swing_of_garbage_is_not_yet_a_leak(rate, garbage, kind):
    assert kind_of([40 * MIB + rate * turn for turn in TURNS], garbage) == kind


@pytest.mark.parametrize(("period", "kind"), [(5, "unsure"), (8, "unsure"), (20, "growing")])
def test_garbage_that_builds_up_slowly_is_churn_if_it_is_collected_more_than_once(period, kind):
    held = [40 * MIB + 2000 * turn for turn in TURNS]
    assert kind_of(held, garbage=3 * MIB // (period - 1), period=period) == kind


@pytest.mark.parametrize("steps", [(2000, 2300), (1800, 2300, 2900)])
def test_a_few_steps_and_a_creep_of_some_pages_are_no_leak(steps):
    held = [9 * MIB + 40 * turn + sum(4 * MIB * (turn >= step) for step in steps) for turn in TURNS]
    assert kind_of(held) == "flat"
