"""Watches a program that has its own loop, from its start to its end."""

import os
import time
from typing import Any, Dict, List, Optional, Sequence, Tuple

from . import procfs
from .block_log import BlockLogger
from .child import Child
from .counters import COUNTED, RESOURCES, Process, Site
from .goals import allowed_growth
from .messages import protocol, samples
from .sampler import Sampler
from .scripts import ScriptLogs
from .summaries import add_processes

_MIN_PAUSE_S, _MAX_PAUSE_S = 0.004, 0.05
"""A sample takes about half a millisecond, and a script's agent may be waiting for the next."""
_SAMPLES_IN_A_SHORT_RUN = 64
"""Until the longest pause is reached, each pause is this fraction of the run so far."""
_MAX_SAMPLES = 512
"""Beyond this many, the samples of a long run are thinned to a few hundred for each doubling of its time."""
_MIN_HIGHS = 4
"""A site that rose less often than this is never judged."""
_SITES_KEPT = 40
"""For each resource and each way of ranking. A leak is among the first few of one of them."""


class ProgramWatch:
    def __init__(
        self, child: Child, sampler: Sampler, blocks: BlockLogger, logs: Optional[ScriptLogs]
    ) -> None:
        """With `logs`, the program's Python processes have the script agent."""
        self._child, self._sampler, self._blocks, self._logs = child, sampler, blocks, logs
        self._cpu_by_pid: Dict[int, float] = {}
        self._cpu_s: List[float] = []

    def run(self, goal: protocol.Goal) -> samples.Recording:
        """Samples until the program ends, or reaches one of the goal's limits."""
        child, sampler = self._child, self._sampler
        allowed, mapped_at = allowed_growth(goal, sampler.room), 0.0
        while child.running:
            elapsed = time.monotonic() - child.started
            self._sample(elapsed)
            if elapsed > mapped_at * 1.5 or elapsed > mapped_at + 1:
                sampler.save_maps()
                if not (self._logs and self._logs.pids):  # A script's windows start their own logs.
                    self._blocks.follow_rising_sites(elapsed)
                mapped_at = elapsed
            if any(sampler.levels[name] > most for name, most in allowed.items()):
                child.stopped = "growth"
            elif goal.seconds and elapsed > goal.seconds:
                child.stopped = "seconds"
            elif goal.seconds:
                child.progress()
            child.receive(min(max(elapsed / _SAMPLES_IN_A_SHORT_RUN, _MIN_PAUSE_S), _MAX_PAUSE_S))
        if child.stopped:
            sampler.save_maps()
        ending = child.finish()
        sampler.load_maps_left_at_exit()
        processes = sampler.counters.processes()
        recording = sampler.recording()
        recording.iterations, recording.ending = goal.iterations, ending
        add_processes(recording, sampler)
        if self._logs:
            self._logs.poll()
            recording.activity = samples.Activity(
                cpu_s=self._cpu_s,
                between_imports=self._logs.between_imports(child.started, child.started + ending.seconds),
                loops=self._logs.loops(child.started),
            )
        recording.sites = self._sites(processes)
        recording.block_logs = self._blocks.logs()
        return recording

    def _sample(self, elapsed: float) -> None:
        sampler = self._sampler
        sampler.take(elapsed, elapsed)
        for pid in (process.pid for process in sampler.counters.living().values()):
            self._cpu_by_pid[pid] = _cpu_seconds(pid) or self._cpu_by_pid.get(pid, 0)
        self._cpu_s.append(sum(self._cpu_by_pid.values()))
        x = sampler.x
        if len(x) > _MAX_SAMPLES and x[-1] - x[-3] < x[-1] / _MAX_SAMPLES * 4:
            columns: List[List[Any]] = [x, sampler.seconds, self._cpu_s]
            for column in [*columns, *sampler.ledger.values(), *sampler.gauge.values()]:
                del column[-2]
        if self._logs:
            self._logs.poll()

    def _sites(self, processes: List[Process]) -> List[samples.Site]:
        """Returns the sites that rose most often, highest and latest. A script's are in its loops instead."""
        scripts = set(self._logs.pids if self._logs else ())
        sites = self._sampler.counters.sites()
        risen = [s for s in sites if s.highs >= _MIN_HIGHS and processes[s.process].pid not in scripts]
        kept: Dict[int, Site] = {}
        for resource in range(len(COUNTED)):
            own = [site for site in risen if site.resource == resource]
            for order in (lambda s: -s.highs, lambda s: -s.peak, lambda s: -s.high[0]):
                kept.update((id(site), site) for site in sorted(own, key=order)[:_SITES_KEPT])
        return [
            samples.Site(
                resource=RESOURCES[site.resource],
                call=site.call.decode(),
                pool=self._sampler.counters.pool_of(site),
                stack=stack,
                life=self._lifetime(site, processes[site.process]),
            )
            for site, stack in zip(kept.values(), self._sampler.stacks(list(kept.values())))
        ]

    def _lifetime(self, site: Site, process: Process) -> samples.Lifetime:
        def span(start: Sequence[int], end: Sequence[int]) -> Tuple[int, int]:
            return max(0, end[0] - start[0]), max(0, end[1] - start[1])

        last_seen = [
            self._sampler.seen_ns.get(site.process, 0) - process.unwinding_ns,
            process.ticks,
            int(self._cpu_by_pid.get(process.pid, 0) * 1e9) - process.unwinding_cpu_ns,
        ]
        process_end = process.exited if process.exited[0] else last_seen
        end = site.released if site.released[0] else process_end
        first, high = site.first[2], site.high[2]
        return samples.Lifetime(
            process=process.name.decode("utf-8", "replace"),
            peak=site.peak,
            highs=site.highs,
            rising=span(site.first, site.high),
            last_gap=span(site.before_high, site.high),
            plateau=span(site.high, end),
            cpu_ns=(max(0, first), max(0, high - first), max(0, end[2] - high)),
            freed=bool(site.released[0]),
            cpu_after_ns=max(0, process_end[2] - end[2]),
        )


def _cpu_seconds(pid: int) -> float:
    fields = procfs.read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    return sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")
