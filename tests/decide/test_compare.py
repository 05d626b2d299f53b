import pytest

from leakmatrix.decide.compare import compare_cells, compare_runs
from leakmatrix.decide.stored import newest_results
from leakmatrix.model.errors import UsageError
from tests.builders import make_result, make_run, make_timing


def at(cuda, lib, status="clean", **fields):
    return make_result("decode", {"cuda": cuda, "lib": lib}, status, **fields)


def upgrade(*runs, **fixed):
    return compare_cells(newest_results(runs), {"lib": "1", **fixed}, {"lib": "2"})


def kinds(comparison):
    return [(row.cell, row.difference.kind) for row in comparison.rows]


def test_an_open_axis_is_compared_at_each_version_and_a_named_one_is_held():
    unaffected = make_result("other", {"cuda": "12"}, "leak")
    run = make_run([at("12", "1", "leak"), at("12", "2"), at("13", "1"), at("13", "2", "leak"), unaffected])
    assert kinds(upgrade(run)) == [({"cuda": "13"}, "new leak"), ({"cuda": "12"}, "fixed")]
    assert upgrade(run).exit_code == 1
    assert upgrade(run, cuda="12").exit_code == 0
    assert upgrade(run, cuda="12").headline.endswith(
        "there is no regression in leaks; decode gets better. Not checked: timing, memory and output."
    )


def test_a_case_that_needs_one_of_two_moved_axes_is_compared_on_that_one():
    results = [
        at("12", "1"),
        at("13", "2"),
        make_result("a", {"cuda": "12"}),
        make_result("a", {"cuda": "13"}, "failed"),
    ]
    comparison = compare_cells(make_run(results), {"cuda": "12", "lib": "1"}, {"cuda": "13", "lib": "2"})
    assert [(row.case, row.difference.kind) for row in comparison.rows] == [
        ("a", "crash"),
        ("decode", "unchanged"),
    ]


def test_the_newest_result_counts_across_partial_runs():
    first = make_run([at("12", "1", driver="570"), at("12", "2", "leak")])
    second = make_run([at("12", "2", driver="580")])
    skipped, untrusted = (
        make_run([at("12", "2", "skipped")]),
        make_run([at("12", "2", "leak")], trusted=False),
    )
    comparison = upgrade(first, second, skipped, untrusted)
    assert comparison.exit_code == 0
    assert comparison.warnings == ["The driver differs (570 and 580)."]
    assert upgrade(first, second, make_run([at("12", "2", "error")])).exit_code == 3


def test_a_planned_cell_without_a_result_is_unmeasured_but_an_impossible_one_is_left_out():
    results = [at("12", "1"), at("12", "2"), at("13", "1")]
    assert upgrade(make_run(results)).exit_code == 0
    assert "cuda 13" in upgrade(make_run(results)).warnings[0]
    cells = [result.cell for result in (*results, at("13", "2"))]
    assert upgrade(make_run(results, cells=cells, complete=False)).exit_code == 3


def test_sides_with_nothing_in_common_are_not_called_safe():
    assert upgrade(make_run([at("12", "1"), at("13", "2")])).exit_code == 3
    assert (
        upgrade(
            make_run([make_result("a", {"cuda": "12"})], axes={"cuda": ["12"], "lib": ["1", "2"]})
        ).exit_code
        == 3
    )


def test_across_gpu_models_leaks_compare_and_timings_do_not():
    old, new = (
        at("12", "1", gpu="H100", timing=make_timing(1)),
        at("12", "2", gpu="H200", timing=make_timing(9)),
    )
    comparison = upgrade(make_run([old, new]))
    assert [kind for _, kind in kinds(comparison)] == ["unmeasured", "unchanged"]
    assert comparison.exit_code == 3


def test_a_move_to_the_same_place_is_a_usage_error():
    with pytest.raises(UsageError):
        compare_cells(make_run([at("12", "1")]), {"lib": "1"}, {"lib": "1"})


@pytest.mark.parametrize(
    ("later", "code"),
    [
        (make_run([at("12", "1"), at("12", "2")]), 0),
        (make_run([at("12", "1", "leak")]), 1),
        (make_run([at("12", "1"), at("12", "2", "leak")]), 1),
        (make_run([at("12", "2")]), 3),
        (make_run([at("12", "1")], trusted=False), 3),
    ],
)
def test_two_runs(later, code):
    assert compare_runs(make_run([at("12", "1")]), later).exit_code == code
