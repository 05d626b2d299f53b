import pytest

from leakmatrix.model.results import Leak, Regression
from leakmatrix.render.marks import causes, finding_kinds, mark_of
from tests.builders import make_result, make_timing

HEAP = Leak(resource="heap", per_iteration=124)
DEVICE = Leak(resource="device", per_iteration=8 * 2**20)
EVENT = Leak(resource="event", per_iteration=1)
COST = DEVICE.model_copy(update={"symptom_of": "event"})


@pytest.mark.parametrize(
    ("leaks", "expected"),
    [
        ([HEAP], ("124 B", "heap", 1)),
        ([HEAP, DEVICE], ("8 MiB", "GPU memory +1 more", 4)),
        ([EVENT], ("1 event", "", 2)),
        ([EVENT, COST], ("1 event", "", 4)),
        ([Leak(resource="heap", per_iteration=None, growth=2**16)], ("64 KiB in all", "heap", 3)),
    ],
)
def test_a_leak_shows_its_heaviest_cause(leaks, expected):
    mark = mark_of(make_result(status="leak", leaks=leaks))
    assert (mark.figure, mark.note, mark.weight) == expected


def test_clean_is_only_plain_when_everything_was_watched():
    assert mark_of(make_result(measured=["timing"], timing=make_timing())).kind.word == "timed only"
    assert mark_of(make_result(gpu="Model A", unwatched=["stream"])).note == "partly watched"
    assert mark_of(make_result(gpu="Model A")).note == ""


def test_a_symptom_goes_with_its_cause_or_stands_alone():
    assert causes(make_result(leaks=[EVENT, HEAP, COST])) == [(EVENT, [COST]), (HEAP, [])]
    assert causes(make_result(leaks=[COST])) == [(COST, [])]


def test_a_regression_of_memory_or_output_is_not_called_slower():
    found = [Regression(measure=name, axis="mylib", than="0.9", text="") for name in ("memory", "output")]
    assert mark_of(make_result(regressions=found[:1])).kind.word == "more memory"
    kinds = finding_kinds(make_result(status="leak", regressions=found))
    assert [kind.word for kind in kinds] == ["leak", "output differs", "more memory"]
    assert mark_of(make_result(measured=["memory"])).kind.word == "measured"
