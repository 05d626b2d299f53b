"""Runs one round of a case in a fresh process, and reports the peaks of its memory along the way."""

import contextlib
import tempfile
import time
from typing import Callable, Dict, Iterator, List, Optional

from .child import Child
from .counters import COUNTED, NEVER, WEIGH
from .launcher import Launcher
from .messages import protocol, results, samples
from .peaks import PeakWatch
from .service import BATCH, Service
from .suite import files_of, start_pytest

_POLL_S = 0.05
_MIN_STEPS = 4
"""From the second step, old results can be alive beside the new. Some pools lag a step or two further."""
_POOL_LAG_S = 0.05
"""A server's agent has written its pools' peaks by then."""


class Weighing:
    def __init__(self, launcher: Launcher, request: protocol.Weigh) -> None:
        self._launcher, self._request = launcher, request
        self._peaks: List[results.PeakLevels] = []
        self._agent_bytes = 0

    def run(self) -> samples.WeighedRound:
        launcher, request = self._launcher, self._request
        with tempfile.TemporaryDirectory(dir=launcher.scratch) as folder:
            self._folder = folder
            ending = (
                self._serve(request.load)
                if request.load
                else self._program()
                if launcher.command
                else self._steps()
            )
        launcher.sampler.counters.remove()
        return samples.WeighedRound(peaks=self._peaks, ending=ending, libraries=sorted(self._watch.libraries))

    def _env(self) -> Dict[str, str]:
        launcher = self._launcher
        agent = launcher.agent_env(LEAKMATRIX_POOL_PEAKS=self._folder)
        return dict(launcher.probe_env(WEIGH, with_ledger=self._request.with_ledger), **agent)

    @contextlib.contextmanager
    def _watching(self, child: Child) -> Iterator[None]:
        """What the process takes as it ends is added to the last peaks."""
        self._watch = PeakWatch(
            self._launcher.sampler.counters, self._launcher.device, child.pid, self._folder
        )
        self._watch.start()
        try:
            yield
        finally:
            self._watch.stop()
        steps = self._peaks.pop().steps if self._peaks else self._request.iterations
        self._peaks.append(self._watch.so_far(steps, self._agent_bytes))

    def _loop(self, first: int, advance: Callable[[int, int], bool]) -> bool:
        """Doubles the number of steps up to the request's limits. Returns whether all of them ran."""
        request, done = self._request, 0
        last, started = request.iterations or first, time.monotonic()
        while done < last:
            until, began = min(last, max(first, 2 * done)), time.monotonic()
            if not advance(done, until):
                return False
            done, now = until, time.monotonic()
            self._peaks.append(self._watch.so_far(done, self._agent_bytes))
            would_end = now + 2 * (now - began) - started
            if done >= _MIN_STEPS and (would_end > (request.seconds or NEVER) or self._grows_too_fast()):
                break
        return True

    def _grows_too_fast(self) -> bool:
        """Returns whether a leak would pass the limit on growth in twice as many steps again."""
        before, now = self._peaks[-2:][0], self._peaks[-1]
        pairs = [(before.device, now.device), (before.resident, now.resident)]
        pairs += [(before.pools.get(name), peak) for name, peak in now.pools.items()]
        return any(4 * (new - old) > self._request.max_growth for old, new in pairs if old and new)

    def _steps(self) -> samples.Ending:
        launcher, test, env = self._launcher, self._request.test, self._env()
        child = start_pytest(launcher, files_of([test]), [test], env) if test else launcher.start(env)
        header = launcher.sampler.counters.header
        header.ceiling[: len(COUNTED)] = [NEVER] * len(COUNTED)
        child.follow(launcher.sampler.counters)

        def await_pause() -> Optional[bytes]:
            line, seen = None, header.iteration
            while line is None and child.running:
                line = child.receive(_POLL_S)
                if header.iteration > seen:
                    seen = header.iteration
                    child.progress()
            return line

        def advance(_: int, until: int) -> bool:
            header.next_sample = until
            child.send(b"+")
            return await_pause() is not None

        with self._watching(child):
            greeting = await_pause()
            self._agent_bytes = int(greeting or 0)
            has_looped = greeting is not None and self._loop(1, advance)
            child.send(b".")
            return child.finish(cut_short=not has_looped)

    def _program(self) -> samples.Ending:
        launcher, seconds = self._launcher, self._request.seconds
        child = launcher.start(self._env(), self._request.iterations)
        child.follow(launcher.sampler.counters, daemon_seconds=seconds or 0)
        with self._watching(child):
            while seconds and child.running:
                child.progress()
                child.receive(_POLL_S)
                if child.running and time.monotonic() - child.started > seconds:
                    self._watch.so_far(None)
                    child.stopped = "seconds"
            return child.finish()

    def _serve(self, load: str) -> samples.Ending:
        service = Service(self._launcher, load, lambda: self._launcher.start(self._env()))
        service.child.follow(self._launcher.sampler.counters)

        def advance(done: int, until: int) -> bool:
            has_served = not done or service.serve(until - done)  # The first batch showed that it is ready.
            service.await_quiet()
            return bool(has_served) and service.sleep(_POOL_LAG_S)

        with self._watching(service.child):
            if service.await_ready():
                self._loop(BATCH, advance)
            return service.stop()
