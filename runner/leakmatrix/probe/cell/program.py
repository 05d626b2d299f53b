"""Watches a program that has its own loop, from its start to its end."""

import time
from typing import Any, Dict, List, Optional

from .child import Child
from .counters import COUNTED, RESOURCES, Process, Site
from .sampler import Sampler, libraries

_MIN_PAUSE_S, _MAX_PAUSE_S = 0.004, 0.05
_MAX_SAMPLES = 512
_MIN_HIGHS = 4
_SITES_KEPT = 40
_PROCESSES_KEPT = 256


def watch_program(
    child: Child, sampler: Sampler, seconds: Optional[float], max_growth: Optional[int]
) -> Dict[str, Any]:
    """Samples until the program ends, has run for `seconds`, or has taken half of what was free."""
    allowed = {name: sampler.room[name] // 2 for name in ("device", "pinned", "heap")}
    allowed.update(dict.fromkeys(allowed, max_growth) if max_growth else {})
    mapped_at = 0.0
    while child.running:
        elapsed = time.monotonic() - child.started
        sampler.take(elapsed, elapsed)
        _thin(sampler)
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
    processes = sampler.board.processes()
    return {
        "ending": ending,
        "series": sampler.series(),
        "room": sampler.room,
        "libraries": libraries(list(sampler.maps.values())),
        "processes": [_summary(process) for process in processes[:_PROCESSES_KEPT]],
        "sites": _sites(sampler, processes),
    }


def _thin(sampler: Sampler) -> None:
    """Drops the sample before the newest if the two around it are close, so that a long run stays small."""
    x = sampler.x
    if len(x) > _MAX_SAMPLES and x[-1] - x[-3] < x[-1] / _MAX_SAMPLES * 4:
        columns: List[List[Any]] = [x, sampler.seconds, *sampler.ledger.values(), *sampler.gauge.values()]
        for column in columns:
            del column[-2]


def _summary(process: Process) -> Dict[str, Any]:
    peaks = {
        name: {"count": p.count, "width": 1 << p.shift, "highest": p.bucket[: ((p.count - 1) >> p.shift) + 1]}
        for name, p in zip(COUNTED, process.peaks)
        if p.count
    }
    at_exit = dict(zip(RESOURCES, process.at_exit)) if process.exited[0] else process.levels()
    return {"name": process.name.decode("utf-8", "replace"), "at_exit": at_exit, "peaks": peaks}


def _sites(sampler: Sampler, processes: List[Process]) -> List[Dict[str, Any]]:
    """The sites that rose most often and those that rose highest, each with the course of its life."""
    risen = [site for site in sampler.board.sites() if site.highs >= _MIN_HIGHS]
    kept: Dict[int, Site] = {}
    for resource in range(len(COUNTED)):
        own = [site for site in risen if site.resource == resource]
        for order in (lambda s: -s.highs, lambda s: -s.peak, lambda s: -s.high[0]):
            kept.update((id(site), site) for site in sorted(own, key=order)[:_SITES_KEPT])
    described = sampler.describe(list(kept.values()))
    for entry, site in zip(described, kept.values()):
        process = processes[site.process]
        killed = [sampler.seen_ns.get(site.process, 0) - process.unwinding_ns, process.ticks]
        end = site.released if site.released[0] else process.exited if process.exited[0] else killed
        entry["life"] = {
            "process": process.name.decode("utf-8", "replace"),
            "peak": site.peak,
            "highs": site.highs,
            "rising": [site.high[clock] - site.first[clock] for clock in (0, 1)],
            "last_gap": [site.high[clock] - site.before_high[clock] for clock in (0, 1)],
            "plateau": [max(0, end[clock] - site.high[clock]) for clock in (0, 1)],
        }
    return described
