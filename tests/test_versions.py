import pytest

from leakmatrix.model.versions import cell_matches, describe, is_floating, matches, numbers, select, sort_key
from leakmatrix.stacks.recipes import pip_specifier


def test_order():
    ordered = [
        "9",
        "9.2",
        "v9.10",
        "10.0.dev1",
        "10.0a2",
        "10.0rc2",
        "10.0rc10",
        "10.0",
        "10.0.post1",
        "10.0.1",
    ]
    assert sorted(["new", "latest", *reversed(ordered)], key=sort_key) == [*ordered, "new", "latest"]


def test_numbers():
    assert [numbers(v) for v in ("v10.14.1.post1", "24.01-py3", "nightly")] == [(10, 14, 1), (24, 1), ()]


@pytest.mark.parametrize(
    ("version", "condition", "expected"),
    [
        ("9.14.2", "9.14", True),
        ("9.14.2", "<=9.14", True),
        ("9.14.2", ">9.14", False),
        ("10.10", "10.1", False),
        ("10.10", ">10.9", True),
        ("12.4", "v12.x", True),
        ("9.14", ">= 9, < 10", True),
        ("10.0", ">=9,<10", False),
        ("9.14.1", "!=9.14", False),
        ("1.0", "1.0rc1", False),
        ("12", ">=12.4", False),
        ("nightly", "nightly", True),
        ("nightly", ">=1", False),
        ("1", "nightly", False),
    ],
)
def test_matches(version, condition, expected):
    assert matches(version, condition) is expected


def test_a_series_can_stand_for_its_newest_release():
    assert matches("12", ">=12.4", newest=True)
    assert not matches("12", "<12.4", newest=True)


def test_select_prefers_the_exact_spelling_and_keeps_the_order():
    listed = ["2.1", "1.0", "1.0.1", "2.0"]
    assert select(listed, ["1.0", "2"]) == ["2.1", "1.0", "2.0"]


def test_cells():
    cell = {"cuda": "12.4", "cudnn": "9.14"}
    assert cell_matches(cell, {"cuda": ["11", "12"], "cudnn": [">=9"]})
    assert not cell_matches(cell, {"cuda": ["12"], "vpi": ["3"]})
    assert describe(cell) == "cuda 12.4, cudnn 9.14"
    assert [is_floating(v) for v in ("latest", ">=9", "9")] == [True, True, False]


@pytest.mark.parametrize(
    ("version", "specifier"),
    [("9.14", "==9.14.*"), ("<=9.14", "<9.15"), (">9.14,!=9.16", ">=9.15,!=9.16.*"), ("1.0rc1", "==1.0rc1")],
)
def test_pip_reads_a_range_as_the_matrix_does(version, specifier):
    assert pip_specifier(version) == specifier
