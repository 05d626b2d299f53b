"""Drives a program that has its own loop and no {iterations}, by running it once."""

from leakmatrix.drivers.api import ROUND_MS, Driver, Durations, ReadyCase
from leakmatrix.model.samples import SINGLE_RUN, Samples, WeighedRound
from leakmatrix.probe.protocol import Goal, RunProgram, TimeRound


class SingleRunDriver(Driver):
    mode = SINGLE_RUN

    @staticmethod
    def fits(case: ReadyCase) -> bool:
        return not case.has_steps

    def watch(self, goal: Goal) -> Samples:
        return self._samples(self.session.ask(RunProgram(goal=goal)))

    def time_round(self) -> Durations:
        """The whole run counts as one step."""
        timed = self.session.ask(TimeRound(milliseconds=ROUND_MS))
        return Durations(timed.ending.seconds, [timed.ending.seconds], [], timed.ending, timed.libraries)

    def weigh_round(self, steps: int | None, *, with_ledger: bool) -> WeighedRound:
        return self._weigh(None, self.settings.seconds, with_ledger)
