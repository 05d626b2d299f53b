"""Resident memory that rises while the heap churns."""

import pytest

from leakmatrix.measurements.leak.resident import read_resident
from leakmatrix.model.samples import Series

MIB = 1 << 20
TURNS = list(range(100, 3300, 100))


@pytest.mark.parametrize(
    ("rate", "garbage", "kind"),
    [(1000, 0, "growing"), (1000, 3 * MIB, "unsure"), (20_000, 3 * MIB, "growing")],
    ids=["alone", "within the churn", "beyond the churn"],
)
def test_growth_within_the_swing_of_garbage_is_not_yet_a_leak(rate, garbage, kind):
    held = [40 * MIB + rate * turn for turn in TURNS]
    heap = [garbage * (index % 2) for index in range(len(TURNS))]
    gauge = {"resident": [level - counted for level, counted in zip(held, heap, strict=True)]}
    series = Series(x=TURNS, seconds=TURNS, ledger={"heap": heap}, gauge=gauge, held=held, capacity=held)
    assert read_resident(series, [])[0].trend.kind == kind
