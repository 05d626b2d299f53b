"""The pytest plugin. It replaces the loop over the tests, and leaves all else to pytest."""

import contextlib
import ctypes
import gc
import json
import os
import time
import traceback
from typing import Any, Dict, Generator, Iterator, List, Optional, Set

import pytest
from _pytest.runner import runtestprotocol

from ..steps import find_holders, watch_loop, weigh_loop
from ..timing import time_round
from .repeated import NotPassed, RepeatedTest, Verdict, skip_reason

_TRIAL_CALLS = 2
"""The first shows whether the test passes, and the second whether it can be repeated."""


class Plugin:
    def __init__(self, channel: int, tests: Optional[List[str]]) -> None:
        """Without `tests`, it lists them."""
        self.has_looped = False
        self._channel, self._tests, self._folder = channel, tests, os.getcwd()
        self._skipped_files: Dict[str, str] = {}
        self._errors: List[List[str]] = []
        self._wide_fixtures: Set[Any] = set()
        self._test: Optional[RepeatedTest] = None

    def _send(self, message: Dict[str, Any]) -> None:
        with open(self._channel, "wb", closefd=False) as pipe:
            pipe.write(b"=" + json.dumps(message).encode() + b"\n")

    def _name(self, node: Any) -> str:
        """pytest's own id is relative to its root folder, which depends on its arguments."""
        return os.path.relpath(str(node.path), self._folder) + "".join(node.nodeid.partition("::")[1:])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        report = outcome.get_result()
        if report.skipped:
            self._skipped_files[self._name(collector)] = skip_reason(report)
        elif report.failed:
            self._errors.append([self._name(collector), report.longreprtext])

    def pytest_sessionfinish(self, session: Any) -> None:
        if self._tests is None and (self.has_looped or self._errors):
            self._send(
                {"tests": [*map(self._name, session.items), *self._skipped_files], "errors": self._errors}
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self.has_looped = True
        items = {self._name(item): item for item in session.items}
        tests = self._tests or []
        for name, following in zip(tests, [*tests[1:], ""]):
            if name in items:
                verdict = self._repeat(items[name], items.get(following))
            elif name in self._skipped_files:
                verdict = {"outcome": "skipped", "message": self._skipped_files[name]}
            else:
                verdict = {"outcome": "missing", "log": "".join(text for _, text in self._errors)}
            self._send(verdict)
            if os.read(self._channel, 1) != b">":
                break
        return True

    def _repeat(self, item: Any, following: Any) -> Verdict:
        self._test = RepeatedTest(item, self._folder, self._wide_fixtures)
        verdict: Verdict = {"outcome": "passed"}
        try:
            self._measure(self._test)
        except NotPassed as error:
            verdict = error.args[0]
        self._test = None
        if hasattr(gc, "unfreeze") and not (following and following.path == item.path):
            gc.unfreeze()  # The module's fixtures may be garbage soon.
        try:
            with self._captured(item):
                item.session._setupstate.teardown_exact(following)
        except (Exception, pytest.fail.Exception) as error:
            if verdict["outcome"] != "failed":
                message, log = f"{type(error).__name__}: {error}", traceback.format_exc()
                verdict = {"outcome": "failed", "phase": "teardown", "message": message, "log": log}
        return verdict

    @staticmethod
    def _captured(item: Any) -> Any:
        capture = item.config.pluginmanager.get_plugin("capturemanager")
        return capture.item_capture("teardown", item) if capture else contextlib.ExitStack()

    def _measure(self, test: Any) -> None:
        if "LEAKMATRIX_ROUND_MS" in os.environ:
            time_round(self._channel, test, int(os.environ["LEAKMATRIX_ROUND_MS"]) / 1000)
            return
        if "LEAKMATRIX_POOL_PEAKS" in os.environ:
            weigh_loop(self._channel, test)
            return
        for _ in range(_TRIAL_CALLS):
            test.step()
            os.write(self._channel, b"!\n")  # Each call has the whole timeout.
        watched = watch_loop(ctypes.PyDLL(None), self._channel, test)
        with contextlib.suppress(NotPassed):  # The samples are complete, and stand.
            find_holders(self._channel, test, watched)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        """The reports are not logged, so that no plugin keeps them."""
        assert self._test
        self._test.reports += runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Only subtests report this way."""
        if self._test:
            self._test.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function":
            self._wide_fixtures.add(fixturedef)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        if self._test:
            self._test.events.own_seconds -= time.perf_counter() - started
