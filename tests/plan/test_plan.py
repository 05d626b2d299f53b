import cProfile
import itertools
import pstats
import random

import pytest

from leakmatrix import UsageError, make_plan, read_matrix
from leakmatrix.model.versions import matches
from leakmatrix.plan.rules import conflict

GRID = "axes: {cuda: [11.8, 12.4, 13.0], cudnn: [8.9, 9.14]}\n"


@pytest.fixture
def plan(write):
    write("a.py", "")
    write("lib/x", "")

    def make(text, *args, **options):
        text += "" if "cases:" in text else "\ncases: a.py"
        return make_plan(read_matrix(write("matrix.yaml", text)), *args, **options)

    return make


def cells(planned):
    return [" ".join(cell.values()) for cell in planned.cells]


def pip_axes(count, versions):
    listed = ", ".join(f"1.{n}" for n in range(versions))
    return "axes:\n" + "".join(f"  a{n}: {{pip: a{n}, versions: [{listed}]}}\n" for n in range(count))


def test_rules_leave_out_cells_and_skip_their_jobs(plan):
    planned = plan(GRID)
    assert cells(planned) == ["11.8 8.9", "12.4 8.9", "12.4 9.14", "13.0 9.14"]
    assert [reason for _, reason in planned.left_out] == [
        "cudnn 9.14 needs cuda 12 or 13, not 11.8 (to try anyway: `overrule: [cudnn9.12-cuda]`).",
        "cudnn 8.9 needs cuda 11 or 12, not 13.0 (to try anyway: `overrule: [cudnn8.8-cuda]`).",
    ]
    assert [(job.cell, job.skip) for job in planned.jobs if job.skip] == planned.left_out


def test_overrule(plan):
    assert [cell for cell, _ in plan(GRID + "overrule: cudnn9.12-cuda").left_out] == [
        {"cuda": "13.0", "cudnn": "8.9"}
    ]
    assert len(plan(GRID + "overrule: All").cells) == 6


def test_a_version_newer_than_the_rules_is_tried(plan):
    assert cells(plan("axes: {cuda: [11.8, 99.0], cudnn: [9.14, 99.0]}")) == [
        "11.8 99.0",
        "99.0 9.14",
        "99.0 99.0",
    ]


def test_floating_versions_are_judged_by_their_newest_release(plan):
    assert cells(plan("axes: {cuda: 11.8, cudnn: [latest, '<9', 9, 8]}")) == ["11.8 <9", "11.8 8"]


def test_rules_on_the_host():
    assert conflict({"cuda": "13.0"}, (), {"driver": "580.65.06", "capability": "9.0"}) is None
    assert "driver >=580, and this host has 570.1" in conflict({"cuda": "13.0"}, (), {"driver": "570.1"})


def test_exclude(plan):
    planned = plan(GRID + "exclude: [{cuda: '<12'}, {cuda: [12, 13.0], cudnn: 8.9}]")
    assert cells(planned) == ["12.4 9.14", "13.0 9.14"]
    assert {reason for _, reason in planned.left_out} == {"Listed under exclude."}
    assert len(planned.jobs) == 2


def test_an_exact_spelling_wins(plan):
    text = "axes: {a: {pip: a, versions: [1.0, 1.0.1, 1.1, 1.10]}}\nexclude: {a: [1.0, 1.1]}"
    assert cells(plan(text)) == ["1.0.1", "1.10"]


def test_exclude_agrees_with_checking_every_entry(plan):
    chance, axes = random.Random(1), ["a0", "a1", "a2"]
    entries = [
        {
            a: f"{chance.choice(['==', '>', '<'])}1.{chance.randrange(6)}"
            for a in chance.sample(axes, 2 + n % 2)
        }
        for n in range(8)
    ]
    every = [
        dict(zip(axes, (f"1.{n}" for n in ns), strict=True)) for ns in itertools.product(range(6), repeat=3)
    ]
    kept = [c for c in every if not any(all(matches(c[a], v) for a, v in e.items()) for e in entries)]
    assert 0 < len(kept) < len(every)
    assert plan(f"{pip_axes(3, 6)}exclude: {entries}").cells == kept


def test_include_is_crossed_with_the_other_axes_and_wins_over_exclude(plan):
    planned = plan(GRID + "exclude: {cuda: '>=11'}\ninclude: [{cuda: 12.1}, {cuda: 12.4, cudnn: 9.14}]")
    assert cells(planned) == ["12.1 8.9", "12.1 9.14", "12.4 9.14"]
    assert planned.axes["cuda"] == ["11.8", "12.1", "12.4", "13.0"]
    assert len(planned.left_out) == 5


def test_a_case_runs_once_for_each_combination_that_it_needs(plan):
    planned = plan(GRID + "cases: [{path: a.py, needs: []}, cuda_stream]\nexclude: {cuda: 13.0}")
    assert [(job.case.name, job.cell) for job in planned.jobs] == [
        ("a", {}),
        ("cuda_stream", {"cuda": "11.8"}),
        ("cuda_stream", {"cuda": "12.4"}),
    ]


def test_when_narrows_a_case_and_its_control(plan):
    jobs = plan(GRID + "cases: [{name: cuda_graph, when: {CUDA: '>=13'}, rounds: 4}]").jobs
    assert [(job.case.name, job.cell, job.case.settings.rounds) for job in jobs] == [
        ("cuda_graph", {"cuda": "13.0"}, 4),
        ("cuda_graph_reuse", {"cuda": "13.0"}, 4),
    ]


def test_no_axes_is_one_cell(plan):
    assert plan("").cells == [{}]


@pytest.mark.parametrize(
    ("axes", "stack"),
    [
        ("{cudnn: 9.14}", {"cudnn": "9.14", "cuda": "12.9"}),
        ("{cudnn: 8.6}", {"cudnn": "8.6", "cuda": "11.8"}),
        ("{cudnn: 8.6}\noverrule: all", {"cudnn": "8.6", "cuda": "11.8"}),
        ("{cudnn: 8.9, cuda: [12.4, 13.0, 11.8]}", {"cudnn": "8.9", "cuda": "12.4"}),
        ("{cudnn: 8.9, cuda: [12.4, 11.8]}\nexclude: {cuda: 12.4}", {"cudnn": "8.9", "cuda": "11.8"}),
        ("{cudnn: {9.0: lib}}", {"cudnn": "9.0"}),
        ("{tensorrt: 10.8, cudnn: 9.14}", {"tensorrt": "10.8", "cuda": "12.9"}),
        ("{tensorrt: 8.6}", {"tensorrt": "8.6", "cuda": "12.9", "cudnn": "8.9"}),
        ("{tensorrt: 8.5, cudnn: [8.6, 9.1]}", {"tensorrt": "8.5", "cuda": "11.8", "cudnn": "8.6"}),
        ("{tensorrt: 7.2}", {"tensorrt": "7.2", "cuda": "11.1", "cudnn": "8.9"}),
        ("{tensorrt: 6.0}", {"tensorrt": "6.0", "cuda": "10.2", "cudnn": "7.6"}),
    ],
)
def test_a_published_component_brings_companions_that_fit(plan, axes, stack):
    needed = next(iter(stack))
    (job,) = plan(f"axes: {axes}\ncases: [{{path: a.py, needs: {needed}}}]").jobs
    assert (job.stack, job.skip, list(job.cell)) == (stack, None, [needed])
    assert set(job.sources) == set(stack)


def test_a_job_with_no_fitting_companion_is_skipped(plan):
    (job,) = plan("axes: {cudnn: 9.14, cuda: 11.8}\ncases: [{path: a.py, needs: cudnn}]").jobs
    assert "needs cuda 12 or 13" in job.skip


def test_jetpack_gives_each_case_what_it_uses(plan):
    jobs = plan("axes: {jetpack: 5.1.2}\ncases: [a.py, vpi_stream, tensorrt_runtime]").jobs
    assert all(job.cell == {"jetpack": "5.1.2"} for job in jobs)
    assert [job.stack for job in jobs] == [
        {"jetpack": "5.1.2", "cuda": "11.4", "cudnn": "8.6", "tensorrt": "8.5", "vpi": "2.3"},
        {"jetpack": "5.1.2", "cuda": "11.4", "vpi": "2.3"},
        {"jetpack": "5.1.2", "cuda": "11.4", "cudnn": "8.6", "tensorrt": "8.5"},
    ]
    assert plan("axes: {jetpack: 6}").jobs[0].stack["tensorrt"] == "10.3"


def test_case_and_only(plan):
    text = GRID + "cases: [a.py, cuda_stream, cuda_event]"
    planned = plan(text, ["CUDA-event,a"], {"CUDA": [">=12"], "cudnn": ["9"]})
    assert [(job.case.name, *job.cell.values()) for job in planned.jobs] == [
        ("a", "12.4", "9.14"),
        ("a", "13.0", "9.14"),
        ("cuda_event", "12.4"),
        ("cuda_event", "13.0"),
    ]
    assert len(plan(text, "cuda_stream", {"cuda": "12.4"}).jobs) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cases": ["a.py"]}, "has no case 'a.py'"),
        ({"only": {"cdua": ["12.4"]}}, "Did you mean cuda"),
        ({"only": {"cuda": ["12.4", "12.5"]}}, "has no cuda 12.5. It has 11.8, 12.4, 13.0"),
    ],
)
def test_selecting_what_is_not_there(plan, options, words):
    with pytest.raises(UsageError, match=words):
        plan(GRID, **options)


def test_job_ids_are_safe_and_distinct(plan):
    jobs = plan("axes: {x: {'../a b': {path: lib}, '../a/b': {path: lib}}}").jobs
    ids = {job.id(model) for job in jobs for model in (None, "H100")}
    assert len(ids) == 4 and all(set(i) <= set("abcdef0123456789-.") and i[0] == "a" for i in ids)


def test_limits(plan):
    with pytest.raises(UsageError, match="1,000,000,000,000 cells, more than the limit of 100,000"):
        plan(pip_axes(12, 10))
    cases = ", ".join(f"{{name: c{n}, path: a.py}}" for n in range(101))
    with pytest.raises(UsageError, match="limit of 100,000 jobs"):
        plan(f"{pip_axes(1, 1000)}cases: [{cases}]")


def test_work_is_linear_in_cells_and_exclude_entries(plan):
    def calls(side):
        pairs = [(a, b) for a in range(side) for b in range(side) if (a + b) % 2]
        text = pip_axes(2, side) + "exclude:\n" + "".join(f"- {{a0: 1.{a}, a1: 1.{b}}}\n" for a, b in pairs)
        with cProfile.Profile() as profile:
            assert len(plan(text).jobs) == side * side // 2
        return pstats.Stats(profile).total_calls

    calls(2)  # loads the catalogue
    assert calls(40) < 17 * calls(10)
