"""Has every heap block followed for a short stretch, to show whether a library's objects are destroyed.

native/block_log.c writes the events, block_fates.py sums them up, and measurements/leak/objects.py judges.
"""

import json
import os
from typing import Dict, Iterable, List, Set

from . import procfs
from .block_fates import AddressSpace, summarize
from .counters import Site
from .messages import blocks
from .sampler import Sampler

_EVENTS = 50_000
"""This many take about a second to log. They cover three creations unless a step allocates very much."""
_LOGS_KEPT = 2
"""A program's last log may have caught only its end, so the one before it is kept too."""
_LOG_SPACING = 4
"""A program must have run this many times as long before its next log, so that all logs cost it little."""


class BlockLogger:
    """`patterns` are the file names of the libraries whose objects are known."""

    def __init__(self, sampler: Sampler, patterns: List[str], lines_path: str) -> None:
        self._sampler, self._patterns, self.lines_path = sampler, patterns, lines_path
        self._header, self._path = sampler.counters.header, sampler.counters.path + ".blocks"
        self._highs: List[int] = []
        self._rising: Set[int] = set()
        self._next_s = 0.0
        self._logs: List[bytes] = []
        self._started = False

    @property
    def is_running(self) -> bool:
        return bool(self._header.blocks_to_log > 0)

    def follow_rising_sites(self, elapsed: float) -> None:
        """Starts a log in a program if a site in such a library rose both since the last call and before."""
        stems = [pattern.partition("*")[0] for pattern in self._patterns]
        if not any(stem in text for text in self._sampler.maps.values() for stem in stems):
            return
        sites = self._sampler.counters.sites()
        highs = [site.highs for site in sites]
        rising = {index for index, now in enumerate(highs) if now > sum(self._highs[index : index + 1])}
        again = [sites[index] for index in rising & self._rising]
        self._highs, self._rising = highs, rising
        if elapsed >= self._next_s and self.start(again):
            self._next_s = elapsed * _LOG_SPACING

    def start(self, sites: List[Site]) -> bool:
        """Starts a log if one of these sites is in such a library, and returns whether it did."""
        spaces = self._spaces({site.process for site in sites})
        if not any(spaces[site.process].entry(tuple(site.frames[: site.depth])).frames for site in sites):
            return False
        self.stop()
        open(self._path, "wb").close()
        self._started, self._header.blocks_to_log = True, _EVENTS
        return True

    def stop(self) -> None:
        self._header.blocks_to_log = 0
        if self._started:
            with open(self._path, "rb") as file:
                self._logs = [*self._logs, file.read()][-_LOGS_KEPT:]
            os.unlink(self._path)
            self._started = False

    def logs(self, iterations: int = 0) -> List[blocks.BlockLog]:
        """Returns the last logs, oldest first. Without `iterations`, they are counted from the events."""
        self.stop()
        if not self._logs:
            return []
        spaces = self._spaces(self._sampler.maps)
        lines = [None, *map(json.loads, procfs.read(self.lines_path).splitlines())]
        return [summarize(log, spaces, lines, iterations) for log in self._logs]

    def _spaces(self, slots: Iterable[int]) -> Dict[int, AddressSpace]:
        return {slot: AddressSpace(self._sampler.maps.get(slot, ""), self._patterns) for slot in slots}
