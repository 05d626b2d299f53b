"""Watches a program that has its own loop, from its start to its end."""

import time
from typing import Any, Dict, List, Sequence, Tuple

from .child import Child
from .counters import COUNTED, RESOURCES, Process, Site
from .goals import allowed_growth
from .messages import protocol, samples
from .sampler import Sampler

_MIN_PAUSE_S, _MAX_PAUSE_S = 0.004, 0.05
_MAX_SAMPLES = 512
_MIN_HIGHS = 4
_SITES_KEPT = 40
_PROCESSES_KEPT = 256


def watch_program(child: Child, sampler: Sampler, goal: protocol.Goal) -> samples.Recording:
    """Samples until the program ends, or reaches one of the goal's limits."""
    allowed, seconds = allowed_growth(goal, sampler.room), goal.seconds
    mapped_at = 0.0
    while child.running:
        elapsed = time.monotonic() - child.started
        sampler.take(elapsed, elapsed)
        _drop_close_sample(sampler)
        if elapsed > mapped_at * 1.5 or elapsed > mapped_at + 1:
            sampler.save_maps()
            mapped_at = elapsed
        if any(sampler.levels[name] > most for name, most in allowed.items()):
            child.stopped = "growth"
        elif seconds and elapsed > seconds:
            child.stopped = "seconds"
        child.receive(min(max(elapsed / 64, _MIN_PAUSE_S), _MAX_PAUSE_S))
    if child.stopped:
        sampler.save_maps()
    ending = child.finish()
    sampler.load_maps_left_at_exit()
    processes = sampler.counters.processes()
    recording = sampler.recording()
    recording.iterations, recording.ending = goal.iterations, ending
    recording.processes = [_summary(process) for process in processes[:_PROCESSES_KEPT]]
    recording.sites = _sites(sampler, processes)
    return recording


def _drop_close_sample(sampler: Sampler) -> None:
    """Drops the sample before the newest if the two around it are close, so that a long run stays small."""
    x = sampler.x
    if len(x) > _MAX_SAMPLES and x[-1] - x[-3] < x[-1] / _MAX_SAMPLES * 4:
        columns: List[List[Any]] = [x, sampler.seconds, *sampler.ledger.values(), *sampler.gauge.values()]
        for column in columns:
            del column[-2]


def _summary(process: Process) -> samples.Process:
    peaks = {
        name: samples.Peaks(
            count=p.count, width=1 << p.shift, highest=p.bucket[: ((p.count - 1) >> p.shift) + 1]
        )
        for name, p in zip(COUNTED, process.peaks)
        if p.count
    }
    at_exit = dict(zip(RESOURCES, process.at_exit)) if process.exited[0] else process.levels()
    return samples.Process(name=process.name.decode("utf-8", "replace"), at_exit=at_exit, peaks=peaks)


def _sites(sampler: Sampler, processes: List[Process]) -> List[samples.Site]:
    """The sites that rose most often and those that rose highest, each with the course of its life."""
    risen = [site for site in sampler.counters.sites() if site.highs >= _MIN_HIGHS]
    kept: Dict[int, Site] = {}
    for resource in range(len(COUNTED)):
        own = [site for site in risen if site.resource == resource]
        for order in (lambda s: -s.highs, lambda s: -s.peak, lambda s: -s.high[0]):
            kept.update((id(site), site) for site in sorted(own, key=order)[:_SITES_KEPT])
    sites = list(kept.values())
    return [
        samples.Site(
            resource=RESOURCES[site.resource],
            call=site.call.decode(),
            stack=stack,
            life=_lifetime(site, processes[site.process], sampler.seen_ns.get(site.process, 0)),
        )
        for site, stack in zip(sites, sampler.stacks(sites))
    ]


def _lifetime(site: Site, process: Process, last_seen_ns: int) -> samples.Lifetime:
    def span(start: Sequence[int], end: Sequence[int]) -> Tuple[int, int]:
        return max(0, end[0] - start[0]), max(0, end[1] - start[1])

    killed = [last_seen_ns - process.unwinding_ns, process.ticks]
    end = site.released if site.released[0] else process.exited if process.exited[0] else killed
    return samples.Lifetime(
        process=process.name.decode("utf-8", "replace"),
        peak=site.peak,
        highs=site.highs,
        rising=span(site.first, site.high),
        last_gap=span(site.before_high, site.high),
        plateau=span(site.high, end),
    )
