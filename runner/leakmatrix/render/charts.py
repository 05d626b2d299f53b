"""The geometry of a result's charts: its growth beside its control's, and its history."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from leakmatrix.decide.history import Point
from leakmatrix.model import units
from leakmatrix.model.results import Curve, Result
from leakmatrix.render.marks import resource_name

WIDTH = 480
HEIGHT = 130

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    title: str
    description: str
    """The chart in a sentence, for those who cannot see it."""
    line: str
    """SVG points within WIDTH by HEIGHT."""
    control_line: str
    ticks: list[tuple[float, str]]
    """Heights, with their labels."""
    end: str
    """The label at the right end of the horizontal axis."""


def growth_charts(result: Result, control: Result | None) -> list[Chart]:
    """A chart for each resource that leaked, else for each that moved, else one flat one."""
    drawable = [curve for curve in result.curves if any(x > 0 for x, _ in _points(curve))]
    leaking = [leak.resource for leak in result.leaks]
    curves = sorted((c for c in drawable if c.resource in leaking), key=lambda c: leaking.index(c.resource))
    curves = curves or [curve for curve in drawable if any(curve.y)] or drawable[:1]
    return [_growth(curve, result, control) for curve in curves]


def history_charts(result: Result, points: Sequence[Point]) -> list[Chart]:
    """The leak's rate and the steady time from run to run, each if two or more runs have one."""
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
    twins = {(twin.resource, twin.unit): twin for twin in control.curves} if control else {}
    twin = twins.get((curve.resource, curve.unit))
    # Scaled to its own range, noise would look like a leak; so show at least the smallest one detectable.
    unseen = result.limits.get(curve.resource, 0) * right if curve.unit == "iterations" else 0
    return _chart(
        f"Growth of {resource_name(curve.resource)}",
        points,
        _up_to(right, _points(twin)) if twin else [],
        _labeller(curve.resource),
        end=f"{units.number(right)} {curve.unit}",
        at_least=max(1, unseen),
    )


def _chart(
    title: str,
    points: Points,
    beside: Points,
    label: Callable[[float], str],
    *,
    end: str,
    at_least: float = 0,
) -> Chart:
    right = max(x for x, _ in points)
    heights = [y for _, y in points + beside]
    low, high = min(0, *heights), max(at_least, *heights)

    def height(y: float) -> float:
        return round(HEIGHT * (high - y) / (high - low), 1)

    def line(points: Points) -> str:
        return " ".join(f"{WIDTH * x / right:.0f},{height(y):g}" for x, y in points)

    apart = [level for level in (high, low) if abs(height(level) - height(0)) > HEIGHT / 8]
    return Chart(
        title=title,
        description=f"{title}: from {label(points[0][1])} to {label(points[-1][1])} ({end})",
        line=line(points),
        control_line=line(beside),
        ticks=[(height(0), "0"), *((height(level), label(level)) for level in apart)],
        end=end,
    )


def _labeller(resource: str) -> Callable[[float], str]:
    return units.size if resource in units.MEMORY else units.number


def _points(curve: Curve) -> Points:
    return [(x, y) for x, y in zip(curve.x, curve.y, strict=False) if math.isfinite(x) and math.isfinite(y)]


def _up_to(right: float, points: Points) -> Points:
    """The line cut off at `right`: a leaking case is stopped early, while its control runs on."""
    kept: Points = []
    for x, y in points:
        if x > right:
            if kept:
                last_x, last_y = kept[-1]
                kept.append((right, last_y + (y - last_y) * (right - last_x) / (x - last_x)))
            break
        kept.append((x, y))
    return kept
