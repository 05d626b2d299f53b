"""Reads a program that was run once."""

from leakmatrix.measurements.leak.lifetimes import is_still_rising, lifetimes
from leakmatrix.measurements.leak.readings import MIN_SECONDS, Reading, columns, scale_of
from leakmatrix.measurements.leak.trend import SEGMENTS, Point, Scale, Trend, read_trend
from leakmatrix.model.resources import MEMORY, Resource
from leakmatrix.model.samples import Lifetime, Recording
from leakmatrix.model.units import KIB


def read_single_run(recording: Recording) -> list[Reading]:
    """A site leaks if it rose many times, and was still rising at the end."""
    seconds = recording.ending.seconds
    readings = []
    for (method, resource), points in columns(recording, floors=False).items():
        scale = scale_of(method, resource)
        if method == "gauge":
            trend = _gauge_trend(recording, resource, points, scale)
            readings += [Reading(resource, method, trend, points)] if trend else []
            continue
        lives = sorted(lifetimes(recording, resource), key=lambda pair: -pair[1].peak)
        many = [(site, life) for site, life in lives if _rose_often(life, resource, seconds)]
        rising = [(site, life) for site, life in many if is_still_rising(life)]
        growth = sum(life.peak for _, life in rising or many)
        trend = Trend("levelled" if many else "flat", growth=growth)
        if rising:
            trend = Trend(
                "growing", sum(life.peak / max(life.rising[0] / 1e9, 1e-6) for _, life in rising), growth
            )
        readings.append(Reading(resource, method, trend, points, [site for site, _ in rising]))
    return readings


def _rose_often(life: Lifetime, resource: Resource, seconds: float) -> bool:
    """A burst of a few allocations is a set-up; the same few, spread over the process's life, are not."""
    is_lifelong = life.rising[0] / 1e9 > max(seconds / 3, MIN_SECONDS)
    fewest = 8 if is_lifelong else 200 if resource == "heap" else 48
    return life.highs >= fewest and (resource not in MEMORY or life.peak >= 4 * KIB)


def _gauge_trend(recording: Recording, resource: Resource, points: list[Point], scale: Scale) -> Trend | None:
    while len(points) > 1 and points[-1][1] < points[-2][1]:  # the process was ending
        points = points[:-1]
    if len(points) >= 2 * SEGMENTS and recording.ending.seconds >= MIN_SECONDS:
        trend = read_trend(points, scale)
        # Setting up CUDA takes device memory in a few steps, for a good part of a short life.
        if resource == "device" and recording.ledger and recording.ending.seconds < 5:
            return None
        return trend
    left_open = max((process.at_exit.get(resource, 0) for process in recording.processes), default=0)
    if resource == "fd":
        return (
            Trend("growing", left_open / max(recording.ending.seconds, 1e-6), left_open)
            if left_open > 128
            else Trend("flat")
        )
    return None
