"""Makes one test look like a case whose step is the test, with its function-scoped fixtures."""

import os
import time
from typing import Any, Dict, List, Optional, Set

from ..awaiting import EventLoop
from .leftovers import Leftovers

Verdict = Dict[str, Any]
"""It has the `outcome` (passed, failed or skipped), pytest's `message`, its whole `log`, and the `calls`."""


class NotPassed(Exception):
    """A call of the test failed or was skipped. The argument is a Verdict."""


def skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return "It is expected to fail" + (f": {report.wasxfail}" if report.wasxfail else ".")
    return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)


def _verdict(report: Any, calls: int) -> Verdict:
    if report.skipped:
        return {"outcome": "skipped", "message": skip_reason(report), "calls": calls}
    crash = getattr(report.longrepr, "reprcrash", None)
    lookup = getattr(report.longrepr, "errorstring", "").partition("\n")[0]  # The rest lists every fixture.
    message = lookup or (crash and crash.message) or report.longreprtext
    output = "".join(f"\n[{title}]\n{text}" for title, text in report.sections)
    log = report.longreprtext + output
    return {"outcome": "failed", "phase": report.when, "message": message, "log": log, "calls": calls}


class RepeatedTest:
    """It has what agent/steps.py and agent/timing.py need of a Case."""

    state = reference = None

    def __init__(self, item: Any, folder: str, wide_fixtures: Set[Any]) -> None:
        self.folder, self.events = folder, EventLoop()
        self.reports: List[Any] = []
        """The plugin adds the reports of the current call."""
        self._item, self._wide_fixtures = item, wide_fixtures
        self._leftovers: Optional[Leftovers] = None
        self._calls = 0
        self._names = dict(item.dtest.globs) if hasattr(item, "dtest") else None

    def is_own_file(self, path: str) -> bool:
        return path.startswith(self.folder + os.sep) and "-packages/" not in path[len(self.folder) :]

    def step(self) -> None:
        """All of the call is taken off the clock. The plugin puts the time of the test's body back."""
        item, started = self._item, time.perf_counter()
        self._calls += 1
        if self._names is not None:  # A doctest clears its names when it ends.
            item.dtest.globs.update(self._names)
        # With its parent as the next item, only the test's own fixtures are torn down.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        for report in sorted(self.reports, key=lambda report: not report.failed):
            if report.failed or (report.skipped and not hasattr(report, "context")):  # Subtests have one.
                raise NotPassed(_verdict(report, self._calls))
        del self.reports[:]
        self._leftovers = self._leftovers or Leftovers(item, self._wide_fixtures)
        self._leftovers.drop()
        self.events.own_seconds += time.perf_counter() - started
