"""Drives a server with batches of its load. Each request counts as a step."""

from collections.abc import Sequence

from leakmatrix.drivers.api import ROUND_MS, ReadyCase
from leakmatrix.drivers.steps import StepsDriver
from leakmatrix.model.results import GpuWork, Result
from leakmatrix.model.samples import Recording, TimedRound
from leakmatrix.probe.protocol import Goal, RunServer, TimeServer


class ServerDriver(StepsDriver):
    @staticmethod
    def fits(case: ReadyCase) -> bool:
        return bool(case.settings.serve)

    def _run(self, goal: Goal) -> Recording:
        return self.session.ask(RunServer(load=self.settings.load or "", goal=goal))

    def _time(self) -> TimedRound:
        return self.session.ask(TimeServer(load=self.settings.load or "", milliseconds=ROUND_MS))

    def gpu_work(self) -> Sequence[GpuWork]:
        """A server is timed from outside."""
        return []

    def output_round(self) -> None:
        """A server returns nothing."""

    def reword(self, result: Result) -> Result:
        if result.status in ("failed", "skipped", "error") and not result.leaks:
            return result
        unit = "An iteration" if "leak" in self.settings.measure else "A step"
        return result.model_copy(update={"reason": f"{result.reason} {unit} is one request."})
