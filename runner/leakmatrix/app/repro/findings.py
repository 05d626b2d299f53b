"""Says which of a bundle's gauges shows each leak, or why none does."""

from dataclasses import dataclass, field

from leakmatrix.app.repro.subject import Subject
from leakmatrix.model.pools import pool_title
from leakmatrix.model.rates import OVER_THE_RUN, PER_SECOND, rate_parts
from leakmatrix.model.resources import TABLE
from leakmatrix.model.results import Leak, Result

_GAUGED = ("heap", "mapped", "resident", "device", "fd", "thread")
_READABLE_POOLS = ("torch", "cupy", "jax", "arrow")
_PARTS = {"resident": {"heap": "malloc", "mapped": "mapped"}, "writable": {"heap": "malloc"}}
"""These gauges include other resources, whose leaks are findings of their own and are subtracted."""


@dataclass
class Finding:
    """One line of the comparison that run.py prints."""

    name: str
    gauge: str | None
    """It is None if the bundle cannot show the rate."""
    reported: float
    unit: str
    note: str
    """This says why the rate cannot be shown, or why it may differ."""
    beyond: list[str] = field(default_factory=list)
    """The growth of these gauges is subtracted."""


def findings(result: Result) -> list[Finding]:
    """Leaks that one gauge shows together are added up."""
    found: dict[str, Finding] = {}
    for leak in result.leaks:
        finding = _finding(leak, result)
        if finding.name in found:
            finding.reported += found[finding.name].reported
        found[finding.name] = finding
    return list(found.values())


def counted_loop(subject: Subject) -> str | None:
    """Returns the script's loop. A cell without a leak counts the one that leaks in another cell."""
    results = [subject.result] if subject.result.leaks else subject.others
    return next((leak.loop for result in results for leak in result.leaks if leak.loop), None)


def _finding(leak: Leak, result: Result) -> Finding:
    info, (reported, period) = TABLE[leak.resource], rate_parts(leak)
    name, gauge = info.noun, str(leak.resource)
    if leak.pool:
        name = f"{'idle ' * leak.idle}{name} in {pool_title(leak.pool)}"
        gauge = f"{leak.pool} {gauge}{' idle' * leak.idle}"
    unit = f"B {period}" if info.in_bytes else period
    if why := _why_not_shown(leak, period):
        return Finding(name, None, reported, unit, f"The bundle cannot show the rate for {name}: {why}.")
    if gauge == "mapped" and leak.measured_by == "gauge":
        gauge = "writable"  # Thread stacks are mapped inside libc, where no call can be counted.
    leaking = {other.resource for other in result.leaks}
    beyond = [part for resource, part in _PARTS.get(gauge, {}).items() if resource in leaking]
    return Finding(name, gauge, reported, unit, _why_it_may_differ(leak, period), beyond)


def _why_not_shown(leak: Leak, period: str) -> str:
    if period == OVER_THE_RUN:
        return "the finding is a total, with no rate"
    if leak.pool and leak.pool not in _READABLE_POOLS:
        return "that pool reports its blocks only to leakmatrix"
    if leak.pool and period == PER_SECOND:
        return "a pool is read between the turns of a loop, and none was found"
    if not leak.pool and leak.resource not in _GAUGED:
        return "CUDA has no counter of it, so only the memory that it costs is shown"
    return ""


def _why_it_may_differ(leak: Leak, period: str) -> str:
    if period == PER_SECOND:
        return "No loop could be counted, so the rate is per second and depends on the machine's speed."
    if leak.accelerating:
        return "The idle blocks grow ever faster, so their rate depends on the length of the loop."
    if leak.resource == "device" and not leak.pool:
        return (
            "GPU memory is read for the whole GPU, in steps of 2 MiB, so it needs a long loop on an idle GPU."
        )
    return ""
