"""Thins readings into the curves that a report draws."""

from collections.abc import Sequence

from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.model.results import Curve
from leakmatrix.model.samples import SINGLE_RUN, STEPS, Samples

_CURVE_POINTS = 64
"""A chart a few hundred pixels wide shows no more."""


def curves_of(readings: Sequence[Reading], samples: Samples) -> list[Curve]:
    curves = []
    for reading in readings:
        if reading.points and (reading.trend.kind != "flat" or reading.resource in ("heap", "device")):
            points = reading.points[:: len(reading.points) // _CURVE_POINTS + 1]
            points += [reading.points[-1]] if points[-1] != reading.points[-1] else []
            start = reading.points[min(samples.mode == STEPS, len(reading.points) - 1)][1]
            curves.append(
                Curve(
                    resource=reading.resource,
                    unit="seconds" if samples.mode == SINGLE_RUN else "iterations",
                    x=[round(x, 4) for x, _ in points],
                    y=[y - start if x or samples.mode != STEPS else 0 for x, y in points],
                )
            )
    return curves
