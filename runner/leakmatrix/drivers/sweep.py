"""Drives a program that takes {iterations}, by running it once for each count."""

from leakmatrix.drivers.api import ROUND_MS, Driver, Durations, ReadyCase
from leakmatrix.model.samples import SWEEP, OutputRound, Recording, Samples, WeighedRound
from leakmatrix.probe.protocol import Goal, RecordOutput, RunProgram, TimeRound

_MAX_TIMED_ITERATIONS = 1 << 24
"""A program whose time has not risen by this count ignores {iterations}."""
_GROWTH_FACTOR = 4
"""Few runs then reach a count that is long enough to time."""
_WEIGHED_ITERATIONS = 32
"""A program cannot be stopped part of the way, so it is weighed with a count that a slow one bears."""
_OUTPUT_ITERATIONS = 2
"""The second shows an error that needs state from the first."""


class SweepDriver(Driver):
    mode = SWEEP

    def __init__(self, case: ReadyCase) -> None:
        super().__init__(case)
        self._runs: list[Recording] = []
        self._timed_iterations = max(2, case.settings.iterations) if case.settings.iterations else 0

    @staticmethod
    def fits(case: ReadyCase) -> bool:
        return not case.has_steps and "{iterations}" in (case.settings.command or case.settings.args)

    def watch(self, goal: Goal) -> Samples:
        run = self.session.ask(RunProgram(goal=goal))
        if goal.trace:
            return self._samples(*self._runs, traced=run)
        self._runs.append(run)
        return self._samples(*self._runs)

    def time_round(self) -> Durations:
        """The first call is a run of one iteration, with its start-up. A step is what one more adds."""
        timed = self.session.ask(TimeRound(milliseconds=ROUND_MS, iterations=1))
        first, libraries = timed.ending.seconds, set(timed.libraries)
        count, added = self._timed_iterations or _GROWTH_FACTOR, 0.0
        while timed.ending.is_good:
            timed = self.session.ask(TimeRound(milliseconds=ROUND_MS, iterations=count))
            libraries.update(timed.libraries)
            added = max(0, timed.ending.seconds - first)
            if (
                self._timed_iterations
                or added > max(first, ROUND_MS / 1000)
                or count >= _MAX_TIMED_ITERATIONS
            ):
                break
            count *= _GROWTH_FACTOR
        self._timed_iterations = count
        return Durations(first, [added / (count - 1)], [], timed.ending, sorted(libraries))

    def output_round(self) -> OutputRound | None:
        return self.session.ask(RecordOutput(iterations=_OUTPUT_ITERATIONS))

    def weigh_round(self, steps: int | None, *, with_ledger: bool) -> WeighedRound:
        return self._weigh(self.settings.iterations or _WEIGHED_ITERATIONS, None, with_ledger)
