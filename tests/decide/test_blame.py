import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakmatrix.decide.blame import blame, holds

AXES = {"cuda": ["11.8", "12.4", "13.0"], "cudnn": ["8.9", "9.3", "9.10", "9.14", "9.19"]}
CELLS = [dict(zip(AXES, versions, strict=True)) for versions in itertools.product(*AXES.values())]


def explain(leaks, cells=CELLS, possible=CELLS):
    bad = [cell for cell in cells if leaks(**cell)]
    return blame(bad, [cell for cell in cells if cell not in bad], AXES, possible)


@pytest.mark.parametrize(
    ("leaks", "condition"),
    [
        (lambda cuda, cudnn: cudnn in ("9.14", "9.19"), "with cudnn >= 9.14, whatever the cuda"),
        (lambda cuda, cudnn: cudnn in ("8.9", "9.3"), "with cudnn <= 9.3, whatever the cuda"),
        (lambda cuda, cudnn: cudnn in ("9.3", "9.10", "9.14"), "with cudnn 9.3 to 9.14, whatever the cuda"),
        (lambda cuda, cudnn: cuda != "12.4", "with cuda 11.8 or 13.0, whatever the cudnn"),
        (lambda cuda, cudnn: (cuda, cudnn) == ("12.4", "9.3"), "only with cuda 12.4 and cudnn 9.3"),
        (lambda cuda, cudnn: cuda == "11.8" or cudnn == "9.19", "with cuda 11.8, or with cudnn 9.19"),
        (lambda cuda, cudnn: True, "in all 15 cells that were measured"),
    ],
)
def test_the_simplest_condition_is_named(leaks, condition):
    found = explain(leaks)
    assert (found.condition, found.alternative) == (condition, "")


@pytest.mark.parametrize("possible", [CELLS, []])
def test_axes_that_moved_together_come_with_the_cell_that_tells_them_apart(possible):
    measured = [{"cuda": "11.8", "cudnn": "8.9"}, {"cuda": "12.4", "cudnn": "9.3"}]
    found = explain(lambda cuda, cudnn: cuda == "12.4", measured, possible)
    assert found.alternative.startswith("cuda and cudnn always moved together, so cudnn 9.3 fits as well")
    assert (found.deciding_cell["cuda"] == "12.4") != (found.deciding_cell["cudnn"] == "9.3")


def test_scatter_is_not_dressed_up_as_a_rule():
    axes = {"a": list("12345"), "b": list("12345")}
    cells = [{"a": a, "b": b} for a in axes["a"] for b in axes["b"]]
    found = blame([c for c in cells if c["a"] == c["b"]], [c for c in cells if c["a"] != c["b"]], axes)
    assert (found.terms, found.condition) == ([], "in 5 of 25 cells, with no simple pattern")


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(st.tuples(*[st.sampled_from("123")] * 3), st.booleans()).filter(lambda d: any(d.values()))
)
def test_a_condition_holds_for_every_bad_cell_and_no_good_one(outcomes):
    bad, good = (
        [dict(zip("abc", k, strict=True)) for k in outcomes if outcomes[k] is v] for v in (True, False)
    )
    found = blame(bad, good, dict.fromkeys("abc", ("1", "2", "3")))
    if found.terms:
        assert [cell for cell in bad + good if any(holds(term, cell) for term in found.terms)] == bad
    else:
        assert len(bad) > 3
    assert found.deciding_cell not in bad + good
