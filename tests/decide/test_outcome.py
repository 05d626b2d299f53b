import pytest

from leakmatrix.decide.outcome import exit_code, new_findings
from leakmatrix.model.results import Slowdown
from tests.builders import make_result, make_run, make_timing

CLEAN, LEAK, FAILED, ERROR, SKIPPED, UNSURE = (
    make_result(status=status) for status in ("clean", "leak", "failed", "error", "skipped", "inconclusive")
)
SLOW = make_result(
    timing=make_timing(slower=Slowdown(axis="mylib", than="0.9", ratio=2, interval=(1.9, 2.1)))
)


@pytest.mark.parametrize(
    ("results", "fields", "code"),
    [
        ([CLEAN, SKIPPED, UNSURE], {}, 0),
        ([make_result(status="leak", known="")], {}, 0),
        ([LEAK, ERROR], {"complete": False, "trusted": False}, 1),
        ([FAILED], {}, 1),
        ([SLOW], {}, 1),
        ([CLEAN, ERROR], {}, 3),
        ([SKIPPED, UNSURE], {"controls": [CLEAN]}, 3),
        ([], {}, 3),
        ([CLEAN], {"trusted": False}, 3),
        ([CLEAN], {"complete": False}, 3),
    ],
)
@pytest.mark.parametrize("fail_on", ["any", "new"])
def test_exit_codes_of_a_first_run(results, fields, code, fail_on):
    assert exit_code(make_run(results, **fields), [], fail_on) == code


@pytest.mark.parametrize(
    ("past", "now", "is_new"),
    [
        ([LEAK], LEAK, False),
        ([FAILED], FAILED, False),
        ([SLOW], SLOW, False),
        ([SLOW, make_result(timing=make_timing())], SLOW, False),
        ([make_result(timing=make_timing())], SLOW, True),
        ([LEAK, ERROR, UNSURE, make_result("other"), make_result(measured=["timing"])], LEAK, False),
        ([LEAK, CLEAN], LEAK, True),
        ([LEAK], FAILED, True),
        ([LEAK], make_result(status="leak", rate=1e6), True),
        ([LEAK], make_result(status="leak", rate=100), False),
        ([LEAK], make_result(status="leak", resource="device"), True),
        ([LEAK], make_result(status="leak", gpu="H200"), True),
        ([CLEAN], make_result(status="leak", known="reported"), False),
    ],
)
def test_new_is_what_the_last_comparable_run_did_not_have(past, now, is_new):
    earlier = [make_run([result]) for result in past]
    run = make_run([now])
    assert new_findings(run, earlier) == [now] * is_new
    assert exit_code(run, earlier, "new") == is_new


def test_an_untrusted_run_a_later_one_and_the_run_itself_excuse_nothing():
    untrusted, run, later = make_run([LEAK], trusted=False), make_run([LEAK]), make_run([LEAK])
    assert new_findings(run, [untrusted, run, later]) == [LEAK]
