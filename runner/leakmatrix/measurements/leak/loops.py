"""Reads a loop that the probe drove itself."""

from dataclasses import replace
from itertools import pairwise

from leakmatrix.measurements.leak.readings import Reading, columns, scale_of
from leakmatrix.measurements.leak.resident import read_resident
from leakmatrix.measurements.leak.trend import MIN_RISES, Trend, read_trend, staircase
from leakmatrix.model.resources import ON_GPU, Resource
from leakmatrix.model.samples import Recording, Site, Trace

MIN_ITERATIONS = 16
"""The judged half then has a sample in each of its eight stretches."""

_SITE_SHARES = (1 / 50, 3)
"""A site grows by between these shares of the leak. The upper one allows for a vector that doubles."""
_EXPLAINED = (0.8, 1.25)
"""Sites whose growth is within these multiples of the leak account for it, and need no longer trace."""
_MIN_SHARE_FOR_OVERHEAD = 0.6
"""Sites that hold less of the leak than this need not be typical of its blocks."""


def read_loop(recording: Recording) -> list[Reading]:
    """Returns no readings if there are too few samples. A loop that filled its share needs fewer."""
    x = recording.series.x
    too_short = not x or (
        x[-1] < MIN_ITERATIONS and recording.why != "limit" and not recording.ending.cut_short
    )
    readings = []
    for (method, resource), points in ({} if too_short else columns(recording, floors=True)).items():
        if len(points) < MIN_RISES + 2:
            continue
        trend = read_trend(points, scale_of(method, resource))
        sites = culprits(recording.trace, resource, trend) if method == "ledger" else []
        readings.append(
            Reading(resource, method, trend, points, sites, _overhead(recording.trace, sites, trend))
        )
    if any(r.method == "ledger" and r.resource in ON_GPU and r.trend.kind == "growing" for r in readings):
        readings = [_as_symptom(reading) for reading in readings]
    return readings + (read_resident(recording.series, readings) if readings else [])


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


def culprits(trace: Trace, resource: Resource, trend: Trend, pool: str | None = None) -> list[Site]:
    """Returns the sites that grew steadily. A sawtooth's may have grown too, but by far more."""
    if trend.kind != "growing" or not trace.iterations:
        return []
    own = [site for site in trace.sites if (site.resource, site.pool) == (resource, pool)]
    grown = [site for site in own if site.amounts and site.footprints and _growth(site) > 0]
    expected = _expected(trace, trend)
    fitting = [site for site in grown if _growth(site) <= _SITE_SHARES[1] * expected]
    steady = [site for site in fitting if _is_steady(site) and _growth(site) >= _SITE_SHARES[0] * expected]
    never_fell = [site for site in grown if site.amounts == sorted(site.amounts)]
    return sorted(steady or fitting or never_fell, key=_growth, reverse=True)


def is_explained(reading: Reading, trace: Trace) -> bool:
    """Returns whether sites that grew all through the trace account for the reading's rate."""
    sites = [site for site in reading.sites if _is_steady(site)] if trace.iterations else []
    return bool(sites) and _EXPLAINED[0] < _footprint(sites) / _expected(trace, reading.trend) < _EXPLAINED[1]


def _footprint(sites: list[Site]) -> int:
    return sum(site.footprints[-1] - site.footprints[0] for site in sites)


def _overhead(trace: Trace, sites: list[Site], trend: Trend) -> float:
    """It is known only when the sites account for the growth."""
    footprint = _footprint(sites)
    explained = sites and footprint > 0 and footprint >= _MIN_SHARE_FOR_OVERHEAD * _expected(trace, trend)
    return footprint / sum(map(_growth, sites)) if explained else 1
