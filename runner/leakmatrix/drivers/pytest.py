"""Drives one test of a pytest suite. Each call of the test counts as a step."""

from leakmatrix.drivers.api import ROUND_MS, ReadyCase
from leakmatrix.drivers.steps import StepsDriver
from leakmatrix.model.results import Result
from leakmatrix.model.samples import Recording, TimedRound
from leakmatrix.probe.protocol import Goal, RunTest, TimeRound

_FAILED_WHEN_REPEATED = "failed in call 2:"
"""cell/suite.py words it so."""


class PytestDriver(StepsDriver):
    def __init__(self, case: ReadyCase) -> None:
        super().__init__(case)
        self._tests = list(case.tests)

    @staticmethod
    def fits(case: ReadyCase) -> bool:
        return bool(case.tests)

    def _run(self, goal: Goal) -> Recording:
        return self.session.ask(RunTest(tests=self._tests, goal=goal))

    def _time(self) -> TimedRound:
        return self.session.ask(TimeRound(milliseconds=ROUND_MS, test=self._tests[0]))

    def output_round(self) -> None:
        """A test returns nothing."""

    def reword(self, result: Result) -> Result:
        """A test that passes once has not failed, but one call shows no leak either."""
        subject, _, message = result.reason.partition(_FAILED_WHEN_REPEATED)
        if result.status != "failed" or not message or ":" in subject:
            return result
        reason = (
            "The test passes, but fails when it is repeated, so it cannot be measured. Make it undo what it"
            f" changes. The second call gave:{message}"
        )
        return result.model_copy(update={"status": "inconclusive", "reason": reason})
