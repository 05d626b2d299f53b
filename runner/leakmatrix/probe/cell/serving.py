"""Watches and times a server as if each request were a step. It is sampled between batches of load."""

import math
import tempfile
from typing import List, Optional

from . import procfs
from .counters import COUNTED, NEVER, WILL_TRACE
from .launcher import Launcher
from .messages import protocol, samples
from .sampler import libraries
from .server_agents import ServerAgents
from .service import BATCH, Service
from .steps import StepWatch

_GROWTH_FACTOR = 4
"""Few batches then reach a size at which the requests outweigh the start of the load."""
_SLOW_BATCH_S = 2
"""Beside a smallest batch that takes this long, the start of the load does not matter."""
_MIN_SAMPLES = 10
"""A trend needs this many, however slow the server is."""
_BATCHES_TO_HORIZON, _BATCHES_PER_DOUBLING = 32, 16
"""Each batch starts a process. These give the judged half about twelve samples, for its eight stretches."""
_MIN_SHARE_SERVING = 0.1
"""At least this share of a batch's time counts, so that a wrong estimate cannot stop the clock."""
_SEARCH_SHARE, _MAX_SEARCH_REQUESTS = 8, 2048
"""As in a step case, the search for a holder takes one further request for every eight."""
_TIMED_PAIRS = 3
"""The median of this many is not moved by one slow start of the load."""
_MAX_TIMED_REQUESTS = 1 << 20
"""A load whose time has not risen by this count ignores {iterations}."""


class ServerWatch(StepWatch):
    def __init__(self, launcher: Launcher, load: str) -> None:
        folder = tempfile.mkdtemp(dir=launcher.scratch)
        agent = launcher.agent_env(LEAKMATRIX_SERVER_PIPES=folder, LEAKMATRIX_SERVER_CODE=launcher.cwd)
        self._service = Service(launcher, load, lambda: launcher.start_watched(WILL_TRACE, None, **agent))
        self._agents = ServerAgents(folder, self._service.sleep)
        self._overhead_s = 0.0
        """A batch takes this long apart from its requests. It does not count towards a goal's seconds."""
        super().__init__(self._service.child, launcher.sampler, launcher.lines, launcher.blocks)

    def _await_sample(self) -> bool:
        """Only the first sample is awaited. It follows the start and the warm-up."""
        small = self._service.await_ready() and self._service.serve(BATCH)
        if small and small < _SLOW_BATCH_S:
            large = self._service.serve(_GROWTH_FACTOR * BATCH)
            if not large:
                return False
            self._overhead_s = max(0, min(large, small - max(0, large - small) / (_GROWTH_FACTOR - 1)))
        return bool(small) and self._take_sample()

    def _take_sample(self) -> bool:
        """A level counts for the start of its window, as a loop's lowest level in that window does."""
        sampler = self._sampler
        self._service.await_quiet()
        pools = self._agents.sample()
        self._service.await_quiet()
        if not self._child.running:
            return False
        before = {name: sampler.counted[name] for name in COUNTED} if sampler.x else None
        sampler.take(self._header.iteration, self._elapsed, before)
        sampler.add_pools(pools)
        return True

    def _batch_size(self, until: int, goal: protocol.Goal) -> int:
        done, end = self._header.iteration, goal.iterations or NEVER
        if goal.trace:
            return math.ceil(float(until - done) / BATCH) * BATCH
        unit = max(1, min(BATCH, end // _BATCHES_PER_DOUBLING))
        wanted = max(done / _BATCHES_PER_DOUBLING, self._horizon(goal) / _BATCHES_TO_HORIZON)
        size = max(1, round(min(done / 2, wanted) * self._jitter.uniform(0.7, 1.3) / unit)) * unit
        return int(size if done + 1.5 * size <= end else end - done)

    def _run_window(self, until: int, goal: protocol.Goal) -> None:
        requests = self._batch_size(until, goal)
        seconds = self._service.serve(requests)
        if seconds:
            self._header.iteration += requests
            self._elapsed += max(seconds - self._overhead_s, _MIN_SHARE_SERVING * seconds)
        self._paused = bool(seconds) and self._take_sample()

    def _reached(self, goal: protocol.Goal) -> Optional[samples.PauseReason]:
        why = super()._reached(goal)
        return None if why in ("seconds", "growth") and len(self._sampler.x) < _MIN_SAMPLES else why

    def trace(self, goal: protocol.Goal) -> samples.Trace:
        if not self._traced:
            self._agents.ask("trace")
        trace = super().trace(goal)
        assert self._traced
        processes = self._sampler.counters.processes()
        for site, raw in zip(trace.sites, self._traced[1]):
            site.python_line = self._agents.line(processes[raw.process].pid, raw.line)
        return trace

    def finish(self) -> samples.Recording:
        self._log_blocks()
        recording = self._sampler.recording()
        self._add_trace(recording)
        if self._traced and self._paused:
            self._find_holders(recording)
        recording.why, recording.ending = self._why, self._service.stop()
        return recording

    def _find_holders(self, recording: samples.Recording) -> None:
        self._agents.ask("begin_search")
        recording.trace.pool_lines.extend(self._agents.pool_lines())
        wanted = min(self._header.iteration // _SEARCH_SHARE, _MAX_SEARCH_REQUESTS)
        requests = max(1, wanted // BATCH) * BATCH
        if self._agents.are_present and self._service.serve(requests):
            self._service.await_quiet()
            recording.holders = self._agents.holders(requests)


def time_server(launcher: Launcher, request: protocol.TimeServer) -> samples.TimedRound:
    """A request's time is what one more adds to a batch, which leaves out the start of the load."""
    service = Service(launcher, request.load, lambda: launcher.start({}))
    first, count = service.await_ready(), _GROWTH_FACTOR * BATCH
    smalls: List[float] = []
    steps: List[float] = []
    while first and len(steps) < _TIMED_PAIRS:
        small = service.serve(BATCH)
        large = small and service.serve(count)
        if not small or not large:
            break
        smalls.append(small)
        if steps or large - small > max(small, request.milliseconds / 1000) or count >= _MAX_TIMED_REQUESTS:
            steps.append(max(0, large - small) / (count - BATCH))
        else:
            count *= _GROWTH_FACTOR
    maps = [procfs.read(f"/proc/{pid}/maps") for pid in procfs.descendants()]
    cold = max(0, first - min(smalls)) + min(steps) if first and steps else 0
    return samples.TimedRound(
        first_ns=int(cold * 1e9),
        steps_ns=[int(step * 1e9) for step in steps],
        ending=service.stop(),
        libraries=libraries(maps),
    )
