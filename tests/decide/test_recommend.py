from leakmatrix.decide.recommend import recommend_move, recommend_newest
from leakmatrix.measurements.timing.compare import mark_slowdowns
from tests.builders import make_result, make_run, make_timing


def axis(case, name, *statuses, **fields):
    return [make_result(case, {name: str(n)}, status, **fields) for n, status in enumerate(statuses, 1)]


def test_shared_results_combine_into_the_newest_passing_cell():
    run = make_run(axis("a", "cuda", "clean", "bounded", "leak") + axis("b", "lib", "leak", "clean", "error"))
    assert recommend_newest(run).cells == [{"cuda": "2", "lib": "2"}]
    assert recommend_newest(run, only={"cuda": ["1"]}).cells == [{"cuda": "1", "lib": "2"}]
    assert recommend_newest(run, ["a"]).cells == [{"cuda": "2"}]


def test_cells_that_are_each_newest_on_an_axis_are_all_named():
    cells = [{"cuda": cuda, "lib": lib} for cuda in "12" for lib in "12"]
    run = make_run(make_result("a", cell, "leak" if cell == cells[3] else "clean") for cell in cells)
    assert recommend_newest(run).cells == [cells[2], cells[1]]


def test_an_axis_that_nothing_measured_gets_no_advice():
    answer = recommend_newest(make_run(axis("a", "cuda", "clean") + axis("b", "lib", "skipped", "skipped")))
    assert (answer.cells, answer.unmeasured) == ([{"cuda": "1"}], ["b"])
    assert answer.statements[0].text.endswith("Not measured: b.")


def test_exit_codes_tell_findings_from_gaps():
    assert recommend_newest(make_run(axis("a", "lib", "leak", "failed"))).exit_code == 1
    assert recommend_newest(make_run(axis("a", "lib", "leak", "error"))).exit_code == 3
    assert recommend_newest(make_run(axis("a", "lib", "skipped"))).exit_code == 3
    assert recommend_newest(make_run(axis("a", "lib", "leak", known="filed"))).exit_code == 0


def test_a_slowdown_bars_later_versions_until_one_is_fast_again():
    def newest(*medians):
        results = [make_result("a", {"lib": str(n)}, timing=make_timing(m)) for n, m in enumerate(medians, 1)]
        return recommend_newest(make_run(mark_slowdowns(results, make_run(results).axes))).cells

    assert newest(1, 2, 2) == [{"lib": "1"}]
    assert newest(1, 2, 2, 1) == [{"lib": "4"}]
    assert newest(1, 1.06, 1.12, 1.19, 2) == [{"lib": "4"}]


def test_the_smallest_move_goes_forward_and_brings_no_new_finding():
    run = make_run(
        axis("a", "lib", "clean", "leak", "clean", "clean", "clean")
        + axis("b", "lib", "clean", "clean", "failed", "clean", "clean")
        + axis("c", "cuda", "clean", "clean")
    )
    start = {"lib": "2", "cuda": "1"}
    assert recommend_move(run, start).cells == [{"lib": "4", "cuda": "1"}]
    assert "go back to lib 1" in recommend_move(run, start, only={"lib": ["<=3"]}).statements[0].text
    assert recommend_move(run, start, ["a"]).statements[0].text.endswith("But it brings a finding in b.")


def test_a_finding_that_no_move_ends_does_not_hide_one_that_can_be():
    run = make_run(axis("a", "lib", "leak", "clean") + axis("b", "lib", "leak", "leak"))
    (move,) = recommend_move(run, {"lib": "1"}).moves
    assert (move.fixes, move.remaining) == (["a"], ["b"])
    assert recommend_move(run, {"lib": "2"}).exit_code == 1


def test_a_pass_that_could_not_see_the_leak_is_no_way_out():
    run = make_run(axis("a", "lib", "leak", "clean", unwatched=["heap"]))
    assert recommend_move(run, {"lib": "1"}).moves == []


def test_staying_is_advised_only_where_all_was_measured():
    run = make_run(axis("a", "lib", "clean", "error"))
    assert recommend_move(run, {"lib": "1"}).statements[0].text == "There is no finding with lib 1: stay."
    assert recommend_move(run, {"lib": "2"}).exit_code == 3
