from leakmatrix.decide.history import History
from tests.builders import make_result, make_run, make_timing


def timeline(*results):
    runs = [make_run([result], day=day) for day, result in enumerate(results, 1)]
    return History(reversed(runs)).of(results[-1])


def test_it_says_since_when_and_what_changed_that_night():
    old = {"versions": {"mylib": "1.0.1"}, "driver": "570", "case_digest": "a"}
    new = {"versions": {"mylib": "1.0.2"}, "driver": "580", "case_digest": "b"}
    leak = make_result(status="leak", **new)
    found = timeline(make_result(**old), make_result(status="error"), leak, leak)
    assert [(p.status, p.rate) for p in found.points] == [
        ("clean", 0),
        ("error", None),
        *[("leak", 4096)] * 2,
    ]
    assert found.notes == [
        "Has leaked since 2026-01-03. In that run mylib went from 1.0.1 to 1.0.2 "
        "and the driver went from 570 to 580 and the case was edited."
    ]


def test_a_steady_pass_has_no_note_and_a_steady_leak_has_one():
    assert timeline(make_result(), make_result(status="bounded"), make_result()).notes == []
    assert timeline(*[make_result(status="leak")] * 3).notes == [
        "Has leaked in all 3 runs that measured it, since 2026-01-01."
    ]


def test_a_run_that_only_timed_is_no_pass():
    found = timeline(make_result(status="leak"), make_result(measured=["timing"], timing=make_timing()))
    assert found.points[1].rate is None
    assert found.notes == []


def test_flips_are_reported_unless_something_explains_them():
    statuses = ["clean", "leak", "clean", "leak"]
    assert (
        timeline(*(make_result(status=s) for s in statuses))
        .notes[1]
        .startswith("Flips: the verdict changed 3")
    )
    assert len(timeline(*(make_result(status=s, case_digest=s) for s in statuses)).notes) == 1


def test_a_timing_step_is_dated():
    nights = [make_result(timing=make_timing(0.010, seed=n), driver="570") for n in range(6)]
    assert timeline(*nights).notes == []
    (note,) = timeline(
        *nights, *(make_result(timing=make_timing(0.02, seed=n), driver="580") for n in (1, 2))
    ).notes
    assert "on 2026-01-07;" in note
    assert note.endswith("the driver went from 570 to 580.")


def test_other_gpus_and_untrusted_runs_are_no_part_of_a_trail():
    here = make_result(gpu="H100")
    runs = [make_run([here, make_result(gpu="H200")]), make_run([here], trusted=False)]
    assert [point.run_id for point in History([*runs, runs[0]]).of(here).points] == [runs[0].id]
    assert History(runs).of(make_result("other")).points == []
