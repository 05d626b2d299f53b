"""Watches a case that has step(). It runs as far as the runner asks, and then stands still."""

import json
import random
import time
from typing import Any, Dict, List, Optional, Tuple

from .child import Child
from .counters import COUNTED, NEVER, RESOURCES, TRACE, Site
from .sampler import Sampler, commonest_descriptor, libraries

_BYTES = ("device", "pinned", "heap", "mapped")
_MAX_WINDOW_S = 0.25
_MAX_WINDOW_BYTES = 64 << 20
_MIN_ITERATIONS = 16
_SNAPSHOTS = 4
_SITES_KEPT = 12
_SHARE_OF_ROOM = {"fd": 2, "thread": 2}  # and a quarter of any memory


def next_sample(done: int, end: int, horizon: float, jitter: random.Random) -> int:
    """When to sample next on the way to `end`, in a loop that will run for at least `horizon` in all.

    Windows grow with the loop, and vary, so that no period in the case can hide between them.
    They are wider in what will only be warm-up. The last is no sliver, whose floor would look like a rise.
    """
    stride = max(1, int(min(done / 4, max(done / 32, horizon / 64)) * jitter.uniform(0.7, 1.3)))
    return done + stride if done + 1.5 * stride <= end else end


class StepWatch:
    def __init__(self, child: Child, sampler: Sampler, max_growth: Optional[int]) -> None:
        self._child, self._sampler = child, sampler
        self._header = sampler.board.header
        self._jitter = random.Random(0)
        self._elapsed = 0.0
        self._traced: Optional[Tuple[Dict[str, Any], List[Site]]] = None
        self._paused = self._await_sample()
        self._sampler.save_maps()
        self._start = dict(sampler.levels)
        sampler.room = sampler.free_room()
        self._allowed = {name: room // _SHARE_OF_ROOM.get(name, 4) for name, room in sampler.room.items()}
        self._allowed.update(dict.fromkeys(_BYTES, max_growth) if max_growth else {})

    def _await_sample(self) -> bool:
        header, child = self._header, self._child
        started, seen = time.monotonic(), header.iteration
        while child.receive(_MAX_WINDOW_S) is None:
            if not child.running:
                return False
            if header.iteration > seen:
                seen = header.iteration
                child.progress()
            header.next_sample = 0
        first = not self._sampler.x
        self._elapsed += 0 if first else time.monotonic() - started
        self._sampler.take(
            header.iteration, self._elapsed, None if first else dict(zip(COUNTED, header.floor))
        )
        self._sampler.weigh(child.pid)
        return True

    def _horizon(self, iterations: int, seconds: float, growth: int) -> float:
        """Where the loop would stop, were it to go on taking time and memory as it has."""
        levels = self._sampler.levels
        shares = [(levels[name] - self._start[name]) / max(1, most) for name, most in self._allowed.items()]
        spent = max(self._elapsed / seconds, self._growth() / growth, *shares)
        return min(iterations, self._header.iteration / spent) if spent > 0 else iterations

    def _run_window(self, until: int) -> None:
        header = self._header
        header.next_sample = until
        for index, name in enumerate(COUNTED):
            level = self._sampler.counted[name]
            header.floor[index] = NEVER
            header.ceiling[index] = level + _MAX_WINDOW_BYTES if name in _BYTES else NEVER
        self._child.send(b"+")
        self._paused = self._await_sample()

    def _growth(self) -> int:
        return max(self._sampler.levels[name] - self._start[name] for name in _BYTES)

    def _exhausted(self, share: float = 1) -> Optional[str]:
        levels = self._sampler.levels
        return next(
            (n for n, most in self._allowed.items() if levels[n] - self._start[n] > most * share), None
        )

    def advance(self, iterations: int, seconds: float, growth: int) -> Dict[str, Any]:
        """Runs until the loop has done that many iterations or seconds, or has grown by that many bytes."""
        why = None
        while why is None:
            done = self._header.iteration
            if not self._paused:
                why = "ended"
            elif done >= iterations:
                why = "iterations"
            elif self._exhausted():
                why = "limit"
            elif done >= _MIN_ITERATIONS and self._growth() >= growth:
                why = "growth"
            elif done >= _MIN_ITERATIONS and self._elapsed >= seconds:
                why = "seconds"
            else:
                horizon = self._horizon(iterations, seconds, growth)
                self._run_window(next_sample(done, iterations, horizon, self._jitter))
        self._sampler.save_maps()
        return {"why": why, "series": self._sampler.series(), "room": self._sampler.room}

    def trace(self, iterations: int, seconds: float, lines_path: str) -> Dict[str, Any]:
        """Runs on with stacks taken, and gives the sites that grew, with their amounts along the way.

        `finish` gives the last such answer again, with the stacks.
        """
        board = self._sampler.board
        board.header.flags |= TRACE
        open(lines_path, "a").close()  # a Python driver lists here the lines that sites refer to
        snapshots: List[List[Any]] = []
        for _ in range(_SNAPSHOTS):
            until = self._header.iteration + max(1, iterations // _SNAPSHOTS)
            deadline = self._elapsed + seconds / _SNAPSHOTS
            while self._paused and self._header.iteration < until and self._elapsed < deadline:
                if self._exhausted(share=1.5):
                    break
                done = self._header.iteration
                self._run_window(next_sample(done, until, 4 * done, self._jitter))
            snapshots.append([self._header.iteration, [(s.amount, s.footprint) for s in board.sites()]])
        self._sampler.save_maps()
        living = self._sampler.living()
        grown = []
        for index, site in enumerate(board.sites()[: len(snapshots[-1][1])]):
            history = [held[index] if index < len(held) else (0, 0) for _, held in snapshots]
            if site.process in living and history[-1][0] > history[0][0]:
                grown.append((history[-1][0] - history[0][0], site, history))
        grown.sort(key=lambda item: -item[0])
        kept = [
            i for r in range(len(RESOURCES)) for i in [g for g in grown if g[1].resource == r][:_SITES_KEPT]
        ]
        with open(lines_path) as file:
            lines = [None, *map(json.loads, file)]
        sites = [
            {
                "resource": RESOURCES[site.resource],
                "call": site.call.decode(),
                "stack": [],
                "amounts": [amount for amount, _ in history],
                "footprints": [footprint for _, footprint in history],
                "python_line": lines[site.line] if site.line < len(lines) else None,
            }
            for _, site, history in kept
        ]
        trace = {
            "iterations": [iteration for iteration, _ in snapshots],
            "sites": sites,
            "descriptor": commonest_descriptor([process.pid for process in living.values()]),
        }
        self._traced = trace, [site for _, site, _ in kept]
        return trace

    def finish(self) -> Dict[str, Any]:
        cut_short = not self._paused
        self._child.send(b".")
        answer: Dict[str, Any] = {"libraries": libraries(list(self._sampler.maps.values()))}
        if self._traced:  # functions are named while the process ends, which takes the driver a while
            answer["trace"], sites = self._traced
            for entry, names in zip(answer["trace"]["sites"], self._sampler.describe(sites)):
                entry.update(names)
            self._child.progress()
        return dict(answer, ending=dict(self._child.finish(), cut_short=cut_short))
