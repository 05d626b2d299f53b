import math

import pytest

from leakmatrix.decide.history import History
from leakmatrix.model.results import Curve
from leakmatrix.render.charts import HEIGHT, WIDTH, growth_charts, history_charts
from tests.builders import make_result, make_run, make_timing
from tests.render.samples import curve


def points(line):
    return [tuple(map(float, point.split(","))) for point in line.split()]


def test_the_control_shares_the_scale_and_is_cut_where_the_case_stopped():
    leaking = make_result(status="leak", curves=[curve("fd", 0), curve("heap", 100, 100)])
    control = make_result(curves=[Curve(resource="heap", x=[0, 1000], y=[0, 50_000])])
    (chart,) = growth_charts(leaking, control)
    assert points(chart.line)[-1] == (WIDTH, 0)
    assert points(chart.control_line) == [(0, HEIGHT), (WIDTH, HEIGHT / 2)]


def test_noise_below_the_detection_limit_looks_flat():
    (chart,) = growth_charts(make_result(curves=[curve("heap", 0.5)], limits={"heap": 50}), None)
    assert min(y for _, y in points(chart.line)) > 0.98 * HEIGHT


@pytest.mark.parametrize("y", [[0, 0, 0], [0, -4096, -8192], [0, math.nan, 5], [0, math.inf, -5]])
def test_odd_curves_stay_inside_the_chart(y):
    (chart,) = growth_charts(make_result(curves=[Curve(resource="heap", x=[0, 1, 2], y=y)]), None)
    assert all(0 <= x <= WIDTH and 0 <= y <= HEIGHT for x, y in points(chart.line))


@pytest.mark.parametrize("x", [[], [0]])
def test_a_curve_without_length_has_no_chart(x):
    assert growth_charts(make_result(curves=[Curve(resource="heap", x=x, y=x)]), None) == []


def test_history_charts_the_rate_and_the_time():
    results = [make_result(status=status, timing=make_timing()) for status in ("clean", "leak", "leak")]
    timeline = History(make_run([result]) for result in results).of(results[-1])
    rate, time = history_charts(results[-1], timeline.points)
    assert points(rate.line) == [(0, HEIGHT), (WIDTH / 2, 0), (WIDTH, 0)]
    assert time.title.startswith("Steady time")
