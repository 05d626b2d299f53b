"""The process that keeps the driver initialised must not count as another user of the GPU."""

import pytest

pytestmark = pytest.mark.gpu


def test_no_round_of_a_timing_is_disturbed(on_gpu):
    case = {"path": "planted.cpp", "env": {"KIND": "event", "TIDY": "1"}, "measure": "timing", "rounds": 4}
    timing = on_gpu({"axes": {"cuda": "13.0"}, "cases": [case]}).one()["timing"]
    assert len(timing["rounds_s"]) == 4
