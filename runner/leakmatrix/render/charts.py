"""Computes the geometry of a result's charts: its growth beside its control's, and its history."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from leakmatrix.decide.history import Point
from leakmatrix.model import units
from leakmatrix.model.resources import MEMORY
from leakmatrix.model.results import Curve, Result
from leakmatrix.render.marks import resource_name

WIDTH = 480
HEIGHT = 130
"""The size of a chart's plot in SVG units. Two charts of this shape fit in a result's panel."""
_MIN_TICK_GAP = HEIGHT / 8
"""The labels of two ticks that are closer than this would overlap."""

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    title: str
    description: str
    """The chart as a sentence, for screen readers."""
    line: str
    """SVG points within WIDTH by HEIGHT."""
    control_line: str
    ticks: list[tuple[float, str]]
    """The height and the label of each tick on the vertical axis."""
    end: str
    """The label at the right end of the horizontal axis."""


def growth_charts(result: Result, control: Result | None) -> list[Chart]:
    """Returns a chart for each resource that leaked, or else for each that moved, or else one flat chart."""
    drawable = [curve for curve in result.curves if any(x > 0 for x, _ in _points(curve))]
    leaking = [leak.resource for leak in result.leaks]
    curves = sorted((c for c in drawable if c.resource in leaking), key=lambda c: leaking.index(c.resource))
    curves = curves or [curve for curve in drawable if any(curve.y)] or drawable[:1]
    return [_growth(curve, result, control) for curve in curves]


def history_charts(result: Result, points: Sequence[Point]) -> list[Chart]:
    """Charts the leak's rate and the steady time from run to run. Each chart needs two runs with a value."""
    rates = [(float(at), point.rate) for at, point in enumerate(points) if point.rate is not None]
    times = [(float(at), point.median_s) for at, point in enumerate(points) if point.median_s]
    series: list[tuple[str, Points, Callable[[float], str]]] = [("Steady time", times, units.duration)]
    if result.leaks:
        resource = result.leaks[0].resource
        series.insert(0, (f"Leak of {resource_name(resource)} per iteration", rates, _labeller(resource)))
    return [
        _chart(f"{title}, run by run", line, [], label, end=points[int(line[-1][0])].started[:10])
        for title, line, label in series
        if len(line) > 1 and any(y for _, y in line)
    ]


def _growth(curve: Curve, result: Result, control: Result | None) -> Chart:
    points = _points(curve)
    right = max(x for x, _ in points)
    control_curves = (
        {(control_curve.resource, control_curve.unit): control_curve for control_curve in control.curves}
        if control
        else {}
    )
    control_curve = control_curves.get((curve.resource, curve.unit))
    # On its own scale noise would look like a leak, so the scale covers at least the detection limit.
    unseen = result.limits.get(curve.resource, 0) * right if curve.unit == "iterations" else 0
    return _chart(
        f"Growth of {resource_name(curve.resource)}",
        points,
        _up_to(right, _points(control_curve)) if control_curve else [],
        _labeller(curve.resource),
        end=f"{units.number(right)} {curve.unit}",
        at_least=max(1, unseen),
    )


def _chart(
    title: str,
    points: Points,
    control_points: Points,
    label: Callable[[float], str],
    *,
    end: str,
    at_least: float = 0,
) -> Chart:
    right = max(x for x, _ in points)
    heights = [y for _, y in points + control_points]
    low, high = min(0, *heights), max(at_least, *heights)

    def height(y: float) -> float:
        return round(HEIGHT * (high - y) / (high - low), 1)

    def line(points: Points) -> str:
        return " ".join(f"{WIDTH * x / right:.0f},{height(y):g}" for x, y in points)

    apart = [level for level in (high, low) if abs(height(level) - height(0)) > _MIN_TICK_GAP]
    return Chart(
        title=title,
        description=f"{title}: from {label(points[0][1])} to {label(points[-1][1])} ({end})",
        line=line(points),
        control_line=line(control_points),
        ticks=[(height(0), "0"), *((height(level), label(level)) for level in apart)],
        end=end,
    )


def _labeller(resource: str) -> Callable[[float], str]:
    return units.size if resource in MEMORY else units.number


def _points(curve: Curve) -> Points:
    return [(x, y) for x, y in zip(curve.x, curve.y, strict=False) if math.isfinite(x) and math.isfinite(y)]


def _up_to(right: float, points: Points) -> Points:
    """Cuts a line off at `right`, because a leaking case is stopped early while its control runs on."""
    kept: Points = []
    for x, y in points:
        if x > right:
            if kept:
                last_x, last_y = kept[-1]
                kept.append((right, last_y + (y - last_y) * (right - last_x) / (x - last_x)))
            break
        kept.append((x, y))
    return kept
