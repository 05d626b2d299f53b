"""What keeps the driver set up must not count as a user of the GPU, or no round could be timed."""

import pytest

pytestmark = pytest.mark.gpu


def test_no_round_of_a_timing_is_disturbed(on_gpu):
    case = {"path": "planted.cpp", "env": {"KIND": "event", "TIDY": "1"}, "measure": "timing", "rounds": 4}
    timing = on_gpu({"axes": {"cuda": "13.0"}, "cases": [case]}).one()["timing"]
    assert len(timing["rounds_s"]) == 4
