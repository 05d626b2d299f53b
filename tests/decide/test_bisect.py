import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakmatrix.decide.bisect import Aspect, Bisection
from tests.builders import make_result, make_timing

STATUSES = {".": "clean", "b": "bounded", "L": "leak", "F": "failed", "E": "error", "-": "skipped"}


def bisect(results, *aspects):
    """The last search, the bisection, and the versions of each run."""
    batches = []

    def measure(versions):
        batches.append(list(versions))
        return {version: results[int(version)] for version in versions}

    bisection = Bisection([str(n) for n in range(len(results))], measure)
    return bisection.first_change(aspects or [Aspect.leak])[-1], bisection, batches


def marks(text):
    return [make_result(status=STATUSES[mark]) for mark in text]


def pairs(search):
    return [(int(found.last), int(found.first)) for found in search.boundaries]


@pytest.mark.parametrize("length", [2, 3, 16, 100])
def test_any_boundary_takes_about_log2_runs(length):
    for place in range(1, length):
        search, bisection, batches = bisect(marks("L" * place + "." * (length - place)))
        assert pairs(search) == [(place - 1, place)]
        assert bisection.runs == len(batches) <= 2 + math.ceil(math.log2(length - 1))


def test_versions_without_an_answer_are_stepped_past_and_named():
    search, _, _ = bisect(marks("EFLLLFE-.b.F"))
    (found,) = search.boundaries
    assert (found.last, found.first, found.was, found.becomes) == ("4", "8", "leak", "clean")
    assert found.between == ("5", "6", "7")
    assert search.unanswered == ["0", "1", "5", "6", "7", "11"]


def test_a_leak_that_came_and_went_is_found_between_equal_ends():
    assert pairs(bisect(marks("..LLL..........."))[0]) == [(1, 2), (4, 5)]


def test_no_change_costs_no_more_than_a_change():
    search, bisection, _ = bisect(marks(".b" * 32), Aspect.leak, Aspect.rate)
    assert (search.boundaries, search.is_settled, bisection.runs) == ([], True, 8)


def test_one_answer_settles_nothing():
    assert not bisect(marks("EE.F"))[0].is_settled


def test_a_rate_and_a_failure_can_be_looked_for():
    search, _, _ = bisect(
        [make_result(status="leak", rate=r) for r in (9e6, 9e6, 9e6, 99)], Aspect.leak, Aspect.rate
    )
    assert (search.aspect, pairs(search)) == (Aspect.rate, [(2, 3)])
    assert pairs(bisect(marks("..LEFF"), Aspect.failure)[0]) == [(2, 4)]


def timings(*medians, noise=0.005):
    return [make_result(timing=make_timing(median, noise=noise, seed=n)) for n, median in enumerate(medians)]


def test_each_timing_change_is_measured_within_one_run():
    search, _, batches = bisect(timings(160, 98, 42, 31, 31, 31, 31, 31), Aspect.timing)
    assert pairs(search) == [(0, 1), (1, 2), (2, 3)]
    assert all(any({b.last, b.first} <= set(batch) for batch in batches) for b in search.boundaries)
    assert {(found.was, found.becomes) for found in search.boundaries} == {("slow", "fast")}


def test_a_creeping_slowdown_is_reported_over_its_stretch():
    (found,) = bisect(timings(1, 1.04, 1.08, 1.12, 1.17), Aspect.timing)[0].boundaries
    assert (found.last, found.between, found.first) == ("0", ("1", "2", "3"), "4")


def test_noisy_timings_settle_nothing():
    assert not bisect(timings(1, 1, 1, noise=0.3), Aspect.timing)[0].is_settled


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text(".LFE", min_size=2, max_size=30))
def test_every_boundary_is_real_and_unequal_ends_always_give_one(text):
    search, _, batches = bisect(marks(text))
    for last, first in pairs(search):
        assert {text[last], text[first]} == {".", "L"}
        assert not text[last + 1 : first].strip("FE")
    answers = text.strip("FE")
    assert len(search.boundaries) % 2 == (answers[:1] != answers[-1:])
    assert len(batches) == len({batch[0] for batch in batches})
