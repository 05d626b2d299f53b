"""Drives a case that has step(): one process, which pauses between goals."""

from collections.abc import Sequence

from leakmatrix.drivers.api import ROUND_MS, Driver, Durations, ReadyCase
from leakmatrix.model.results import GpuWork
from leakmatrix.model.samples import STEPS, Recording, Samples, TimedRound, WeighedRound
from leakmatrix.probe.protocol import FinishSteps, Goal, RunSteps, TimeRound, TraceSteps

_WEIGHED_STEPS, _WEIGHED_S = 1024, 1
"""A round meets a spike that comes once in a thousand steps, unless that takes longer than this."""


class StepsDriver(Driver):
    mode = STEPS

    @staticmethod
    def fits(case: ReadyCase) -> bool:
        return case.has_steps

    def _run(self, goal: Goal) -> Recording:
        return self.session.ask(RunSteps(goal=goal))

    def _time(self) -> TimedRound:
        return self.session.ask(TimeRound(milliseconds=ROUND_MS))

    def watch(self, goal: Goal) -> Samples:
        if goal.trace:
            trace = self.session.ask(TraceSteps(goal=goal))
            return self._samples(self._recording.model_copy(update={"trace": trace}))
        self._recording: Recording = self._run(goal)
        return self._samples(self._recording)

    def finish(self, samples: Samples) -> Samples:
        """The series ends where tracing began, since taking stacks slows the loop and takes memory."""
        finished = self.session.ask(FinishSteps())
        return self._samples(finished.model_copy(update={"series": self._recording.series}))

    def time_round(self) -> Durations:
        timed = self._time()
        steps, reference = ([ns / 1e9 for ns in calls] for calls in (timed.steps_ns, timed.reference_ns))
        return Durations(timed.first_ns / 1e9, steps, reference, timed.ending, timed.libraries)

    def gpu_work(self) -> Sequence[GpuWork]:
        return self.session.ask(
            TimeRound(milliseconds=ROUND_MS, test=self._test, with_activity=True)
        ).gpu_work

    def weigh_round(self, steps: int | None, *, with_ledger: bool) -> WeighedRound:
        if count := steps or self.settings.iterations:
            return self._weigh(count, None if steps else self.settings.seconds, with_ledger)
        return self._weigh(_WEIGHED_STEPS, min(self.settings.seconds or _WEIGHED_S, _WEIGHED_S), with_ledger)
