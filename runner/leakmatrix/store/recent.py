"""Reads as much of the earlier runs as the reports of one run need, however many are stored."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.results import Result, Run, outcome_of
from leakmatrix.store.runs import RESULTS, read_run, reading, run_folders

MIN_RUNS, MAX_RUNS = 3, 30
"""A month of nights shows a trend, and a regression is new if the last three runs lacked it."""
_MIN_BYTES, _BYTES_PER_SECOND = 6 << 20, 2 << 20
"""Reading this much takes a tenth of a second, and a twentieth of each second that the run has measured."""
_SUMMARY = (
    "case", "cell", "id", "status", "gpu", "measured", "known", "versions", "packages", "driver",
    "case_digest", "unwatched", "regressions",
)  # fmt: skip
_TIMING = ("first_call_s", "median_s", "p95_s", "interval_s", "slower", "steps_per_s")
_ID = re.compile(rb'"id": ?"([^"]*)"')

log = logging.getLogger(__name__)


def earlier_runs(run: Run, out: Path) -> list[Run]:
    """Returns the recent runs before this one, oldest first, with only the results that it has too.

    The last comparable result of each is whole, and older ones hold just what history shows. A finding or a
    baseline that the recent runs lack is looked for in all older ones.
    """
    reader = _Reader(run)
    runs: list[Run] = []
    room = max(_MIN_BYTES, _BYTES_PER_SECOND * sum(result.seconds for result in run.results))
    for folder in reversed([folder for folder in run_folders(out) if folder.name != run.id]):
        is_recent = len(runs) < MIN_RUNS or (len(runs) < MAX_RUNS and room > 0)
        if not (is_recent or reader.wanted):
            break
        try:
            with reading(file := folder / RESULTS):
                data = file.read_bytes()
                if is_recent or not reader.wanted.isdisjoint(_ID.findall(data)):
                    room -= len(data)
                    runs += filter(None, [reader.read(read_run(file, data))])
        except LeakmatrixError as error:
            log.warning("Left out: %s", error)
    return sorted(runs, key=lambda earlier: earlier.id)


def _key(case: str, cell: dict[str, str], gpu: str | None) -> object:
    return case, frozenset(cell.items()), gpu


def _values(result: Result) -> set[str]:
    """Returns what a result can be compared in."""
    found: dict[str, object] = {
        "verdict": result.is_measured,
        "leak": outcome_of(result),
        "timing": result.timing,
    }
    found |= {"memory": result.memory, "output": result.output}
    return {name for name, value in found.items() if value}


class _Reader:
    """Is given the runs newest first."""

    def __init__(self, run: Run) -> None:
        self._before = run.id
        self._missing = {_key(r.case, r.cell, r.gpu): _values(r) for r in run.results}
        self._ids = {
            _key(r.case, r.cell, r.gpu): r.id.encode()
            for r in run.results
            if r.is_finding or r.memory or r.output
        }
        self._last: dict[object, tuple[dict[str, Any], Result]] = {}
        self._packages: dict[str, dict[str, str]] = {}
        self.wanted = set(self._ids.values())
        """The ids of the results for which an older run is worth opening."""

    def read(self, data: dict[str, Any]) -> Run | None:
        stored = data["results"]
        run = Run.model_validate(data | {"results": [], "controls": [], "cells": [], "cases": []})
        if run.id >= self._before:
            return None
        keyed = [(_key(each["case"], each["cell"], each.get("gpu")), each) for each in stored if run.trusted]
        results = [self._result(key, each) for key, each in keyed if key in self._missing]
        return run.model_copy(update={"results": results})

    def _result(self, key: object, stored: dict[str, Any]) -> Result:
        if self._missing[key]:
            result = Result.model_validate(stored)
            if not self._missing[key].isdisjoint(_values(result)):
                self._missing[key] -= _values(result)
                if not self._missing[key]:
                    self.wanted.discard(self._ids.get(key, b""))
                return result
        summary = _summary(stored)
        if key not in self._last or self._last[key][0] != summary:  # Most nights repeat the one before.
            packages = summary.get("packages", {})
            summary["packages"] = packages = self._packages.setdefault(json.dumps(packages), packages)
            self._last[key] = (
                summary,
                Result.model_validate(summary).model_copy(update={"packages": packages}),
            )
        return self._last[key][1]


def _summary(stored: dict[str, Any]) -> dict[str, Any]:
    summary = {name: stored[name] for name in _SUMMARY if name in stored} | {"reason": ""}
    summary.setdefault("packages", {})
    summary["leaks"] = [
        {name: leak[name] for name in ("resource", "per_iteration")} for leak in stored.get("leaks", [])
    ]
    if timing := stored.get("timing"):
        summary["timing"] = {name: timing[name] for name in _TIMING if name in timing} | {"rounds_s": []}
    if memory := stored.get("memory"):
        summary["memory"] = {name: memory.get(name) for name in ("peak_device", "peak_resident")}
    return summary
