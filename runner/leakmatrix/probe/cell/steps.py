"""Watches a case that has step(). It runs as far as the host asks, and then pauses."""

import json
import random
import time
from typing import Dict, List, Optional, Tuple

from .activity import StartUps
from .block_log import BlockLogger
from .child import Child
from .counters import COUNTED, NEVER, RESOURCES, TRACE, Site
from .descriptors import new_descriptor
from .goals import allowed_growth
from .holders import await_search, found_holders
from .messages import protocol, resources, samples
from .pools import traced_lines
from .sampler import Sampler

_MAX_WINDOW_S = 0.25
"""A slow loop is sampled at least this often, so that its limits are checked in time."""
_MAX_WINDOW_BYTES = 64 << 20
"""A loop that takes this much is sampled at once, so that a fast leak cannot overshoot its limit."""
_SNAPSHOTS = 4
"""A site must grow three times in a row to count as steady."""
_SITES_KEPT = 12
"""This many are kept for each resource and pool. Further ones are too small to name."""
_LOG_WINDOWS = 8
"""Blocks are followed for at least this many iterations, and the limits are checked as often."""
_LOG_S, _MIN_LOGGED, _MAX_LOG_S = 3, 4, 60
"""The log ends after 3 s if it has four iterations. TensorRT 8.5 takes seconds for each, since its stacks
are slow to read, and 15 s on a busy host."""
_LOG_OVERSHOOT = 1.25
"""A large leak has taken its whole share of memory by now, and that share leaves more than this free."""


def next_sample(done: int, end: int, horizon: float, jitter: random.Random) -> int:
    """Returns when to sample next on the way to `end`, in a loop that will run for at least `horizon`.

    Windows grow with the loop, and vary, so that no period in the case can hide between them.
    They are wider in what will only be warm-up. The last is never short, or its floor would look like a rise.
    """
    stride = max(1, int(min(done / 4, max(done / 32, horizon / 64)) * jitter.uniform(0.7, 1.3)))
    return done + stride if done + 1.5 * stride <= end else end


class StepWatch:
    def __init__(self, child: Child, sampler: Sampler, lines_path: str, blocks: BlockLogger) -> None:
        """A Python case lists in `lines_path` the lines that its sites refer to."""
        self._child, self._sampler, self._lines_path = child, sampler, lines_path
        self._blocks = blocks
        self._header = sampler.counters.header
        self._jitter = random.Random(0)
        self._elapsed = 0.0
        self._logged = 0  # the iterations in the log of blocks, unless that was cut short
        self._why: samples.PauseReason = "ended"
        self._traced: Optional[Tuple[samples.Trace, List[Site]]] = None
        self._start_ups = StartUps(sampler.counters, child.pid)
        child.follow(sampler.counters)
        self._paused = self._await_sample()
        self._files_at_start = sampler.files
        self._sampler.save_maps()
        self._start = dict(sampler.levels)
        sampler.room = sampler.free_room()

    def _await_sample(self) -> bool:
        header, child = self._header, self._child
        started, seen = time.monotonic(), header.iteration
        report = child.receive(_MAX_WINDOW_S)
        while report is None:
            if not child.running:
                return False
            if header.iteration > seen:
                seen = header.iteration
                child.progress()
            header.next_sample = 0
            report = child.receive(_MAX_WINDOW_S)
        first = not self._sampler.x
        self._elapsed += 0 if first else time.monotonic() - started
        self._start_ups.wait(self._sleep)
        self._sampler.take(
            header.iteration, self._elapsed, None if first else dict(zip(COUNTED, header.floor))
        )
        self._sampler.weigh(child.pid)
        self._sampler.add_pools(report)
        return True

    def _sleep(self, seconds: float) -> bool:
        """Waits while the loop is paused, and returns whether its process is still running."""
        self._child.progress()
        self._child.receive(seconds)
        return self._child.running

    def _run_window(self, until: int, goal: protocol.Goal) -> None:
        header = self._header
        header.next_sample = until
        for index, name in enumerate(COUNTED):
            level = self._sampler.counted[name]
            header.floor[index] = NEVER
            header.ceiling[index] = level + _MAX_WINDOW_BYTES if name in goal.growth else NEVER
        self._child.send(b"+")
        self._paused = self._await_sample()

    def _spent(self, amounts: Dict[resources.Resource, int]) -> float:
        """Returns the largest share of one of these amounts by which the case has grown."""
        levels, start = self._sampler.levels, self._start
        return max([0, *((levels[n] - start[n]) / max(1, most) for n, most in amounts.items() if n in start)])

    def _reached(self, goal: protocol.Goal) -> Optional[samples.PauseReason]:
        done = self._header.iteration
        if not self._paused:
            return "ended"
        if done >= (goal.iterations or NEVER):
            return "iterations"
        if self._spent(allowed_growth(goal, self._sampler.room)) > 1:
            return "limit"
        if done >= goal.min_iterations and self._spent(goal.growth) >= 1:
            return "growth"
        return "seconds" if done >= goal.min_iterations and self._elapsed >= (goal.seconds or NEVER) else None

    def _horizon(self, goal: protocol.Goal) -> float:
        """Returns where the loop would stop if it went on taking time and memory as it has."""
        allowed, end = allowed_growth(goal, self._sampler.room), goal.iterations or NEVER
        spent = max(self._elapsed / (goal.seconds or NEVER), self._spent(goal.growth), self._spent(allowed))
        return min(end, self._header.iteration / spent) if spent > 0 else end

    def advance(self, goal: protocol.Goal) -> samples.Recording:
        why = self._reached(goal)
        while why is None:
            end, horizon = goal.iterations or NEVER, self._horizon(goal)
            self._run_window(next_sample(self._header.iteration, end, horizon, self._jitter), goal)
            why = self._reached(goal)
        self._sampler.save_maps()
        recording = self._sampler.recording()
        recording.why = self._why = why
        return recording

    def trace(self, goal: protocol.Goal) -> samples.Trace:
        """Runs on with stacks taken, and returns the sites that grew, with their amounts along the way."""
        counters, allowed = self._sampler.counters, allowed_growth(goal, self._sampler.room)
        counters.header.flags |= TRACE
        self._goal, self._traced_from = goal, self._header.iteration
        open(self._lines_path, "a").close()
        iterations: List[int] = []
        snapshots: List[List[Tuple[int, int]]] = []
        for _ in range(_SNAPSHOTS):
            until = self._header.iteration + max(1, (goal.iterations or 0) // _SNAPSHOTS)
            deadline = self._elapsed + (goal.seconds or NEVER) / _SNAPSHOTS
            while self._paused and self._header.iteration < until and self._elapsed < deadline:
                if self._spent(allowed) > 1:
                    break
                done = self._header.iteration
                self._run_window(next_sample(done, until, 4 * done, self._jitter), goal)
            iterations.append(self._header.iteration)
            snapshots.append([(site.amount, site.footprint) for site in counters.sites()])
        self._sampler.save_maps()
        grown = self._grown_sites(snapshots)
        with open(self._lines_path) as file:
            lines = [None, *map(json.loads, file)]
        sites = [
            samples.Site(
                resource=RESOURCES[site.resource],
                call=site.call.decode(),
                pool=counters.pool_of(site),
                stack=[],
                amounts=[amount for amount, _ in history],
                footprints=[footprint for _, footprint in history],
                python_line=lines[site.line] if site.line < len(lines) else None,
            )
            for site, history in grown
        ]
        descriptor = new_descriptor(self._files_at_start, self._sampler.files)
        trace = samples.Trace(iterations=iterations, sites=sites, descriptor=descriptor, pool_lines=[])
        self._traced = trace, [site for site, _ in grown]
        return trace

    def _grown_sites(
        self, snapshots: List[List[Tuple[int, int]]]
    ) -> List[Tuple[Site, List[Tuple[int, int]]]]:
        """Returns the sites of each resource that grew most, each with its amounts and footprints."""
        living, grown = self._sampler.living(), []
        for index, site in enumerate(self._sampler.counters.sites()[: len(snapshots[-1])]):
            history = [held[index] if index < len(held) else (0, 0) for held in snapshots]
            if site.process in living and history[-1][0] > history[0][0]:
                grown.append((site, history))
        grown.sort(key=lambda pair: pair[1][0][0] - pair[1][-1][0])
        kinds: Dict[Tuple[int, int], List[Tuple[Site, List[Tuple[int, int]]]]] = {}
        for site, history in grown:
            kinds.setdefault((site.resource, site.pool), []).append((site, history))
        return [pair for _, pairs in sorted(kinds.items()) for pair in pairs[:_SITES_KEPT]]

    def _log_blocks(self) -> None:
        """Runs on with every heap block followed, if a site that grew is in a library with known objects."""
        if not self._traced or not self._blocks.start(self._traced[1]):
            return
        goal, iterations = self._goal, max(_LOG_WINDOWS, self._header.iteration - self._traced_from)
        first, started = self._header.iteration, self._elapsed
        allowed = allowed_growth(goal, self._sampler.room)
        while self._paused and self._blocks.is_running and self._header.iteration < first + iterations:
            self._run_window(self._header.iteration + max(1, iterations // _LOG_WINDOWS), goal)
            seconds = _LOG_S if self._header.iteration >= first + _MIN_LOGGED else _MAX_LOG_S
            if self._elapsed > started + seconds or self._spent(allowed) > _LOG_OVERSHOOT:
                break
        self._logged = self._header.iteration - first if self._blocks.is_running else 0
        self._blocks.stop()

    def _add_trace(self, recording: samples.Recording) -> None:
        recording.block_logs = self._blocks.logs(self._logged)
        if self._traced:
            recording.trace, sites = self._traced
            for site, stack in zip(recording.trace.sites, self._sampler.stacks(sites)):
                site.stack = stack
            self._child.progress()

    def finish(self) -> samples.Recording:
        self._log_blocks()
        recording = self._sampler.recording()
        self._child.send(b".")
        self._add_trace(recording)  # Stacks are named while the process ends, which takes the driver a while.
        await_search(self._child)
        recording.why, recording.ending = self._why, self._child.finish(cut_short=not self._paused)
        recording.holders = found_holders(self._lines_path)
        if self._traced:
            recording.trace.pool_lines.extend(traced_lines(self._lines_path))
        return recording
