"""Reads a loop that the probe drove itself."""

from dataclasses import replace
from itertools import pairwise

from leakmatrix.measurements.leak.readings import Reading, columns, scale_of
from leakmatrix.measurements.leak.trend import MIN_RISES, Trend, read_trend, staircase
from leakmatrix.model.resources import ON_GPU, Resource
from leakmatrix.model.samples import Recording, Site, Trace

MIN_ITERATIONS = 16


def read_loop(recording: Recording) -> list[Reading]:
    """Nothing, if there are too few samples. A loop that filled its share of memory needs fewer."""
    x = recording.series.x
    too_short = not x or (
        x[-1] < MIN_ITERATIONS and recording.why != "limit" and not recording.ending.cut_short
    )
    readings = []
    for (method, resource), points in ({} if too_short else columns(recording, floors=True)).items():
        if len(points) < MIN_RISES + 2:
            continue
        trend = read_trend(points, scale_of(method, resource))
        sites = _culprits(recording.trace, resource, trend) if method == "ledger" else []
        readings.append(
            Reading(resource, method, trend, points, sites, _overhead(recording.trace, sites, trend))
        )
    if any(r.method == "ledger" and r.resource in ON_GPU and r.trend.kind == "growing" for r in readings):
        readings = [_as_symptom(reading) for reading in readings]
    return readings


def _as_symptom(reading: Reading) -> Reading:
    """Beside a counted leak, fewer steps of GPU memory are believed."""
    if (reading.method, reading.resource) != ("gauge", "device") or reading.trend.kind == "growing":
        return reading
    return replace(reading, trend=staircase(reading.points, MIN_RISES - 1) or reading.trend)


def _growth(site: Site) -> int:
    return site.amounts[-1] - site.amounts[0]


def _expected(trace: Trace, trend: Trend) -> float:
    return trend.rate * (trace.iterations[-1] - trace.iterations[0])


def _is_steady(site: Site) -> bool:
    return all(later > earlier for earlier, later in pairwise(site.amounts))


def _culprits(trace: Trace, resource: Resource, trend: Trend) -> list[Site]:
    """The sites that grew steadily. A sawtooth's site may have grown too, but by far more than the leak."""
    if trend.kind != "growing" or not trace.iterations:
        return []
    grown = [
        s for s in trace.sites if s.resource == resource and s.amounts and s.footprints and _growth(s) > 0
    ]
    expected = _expected(trace, trend)
    fitting = [site for site in grown if _growth(site) <= 3 * expected]
    steady = [site for site in fitting if _is_steady(site) and _growth(site) >= expected / 50]
    never_fell = [site for site in grown if site.amounts == sorted(site.amounts)]
    return sorted(steady or fitting or never_fell, key=_growth, reverse=True)


def is_explained(reading: Reading, trace: Trace) -> bool:
    """Whether sites that grew all through the trace account for the reading's rate."""
    sites = [site for site in _culprits(trace, reading.resource, reading.trend) if _is_steady(site)]
    return bool(sites) and 0.8 < _footprint(sites) / _expected(trace, reading.trend) < 1.25


def _footprint(sites: list[Site]) -> int:
    return sum(site.footprints[-1] - site.footprints[0] for site in sites)


def _overhead(trace: Trace, sites: list[Site], trend: Trend) -> float:
    """Known only when the sites account for the growth."""
    footprint = _footprint(sites)
    explained = sites and footprint > 0 and footprint >= 0.6 * _expected(trace, trend)
    return footprint / sum(map(_growth, sites)) if explained else 1
