"""What a driver is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from leakmatrix.model.results import GpuWork, Result
from leakmatrix.model.samples import Ending, Mode, OutputRound, Recording, Samples, WeighedRound
from leakmatrix.probe.protocol import Goal, RecordOutput, Weigh
from leakmatrix.probe.session import Session
from leakmatrix.spec.sections import CaseSection

ROUND_MS = 150
"""A timing round this long gives a steady median, and is short beside the start of a CUDA process."""
_WEIGHED_GROWTH = 2 << 30
"""A case that leaks is weighed until it would have grown by this much, which any host bears."""


@dataclass(frozen=True)
class ReadyCase:
    """A case that has been built in a started cell."""

    session: Session
    settings: CaseSection
    has_steps: bool
    tests: Sequence[str] = field(default=(), kw_only=True)
    """For a test of a suite, its id and then those of the tests that follow it in this cell."""


@dataclass(frozen=True)
class Durations:
    """What one timing round measured, in seconds."""

    first_call_s: float
    steps_s: Sequence[float]
    reference_s: Sequence[float]
    ending: Ending
    libraries: Sequence[str]


class Driver(ABC):
    """Launches one kind of case, and reads its samples. It decides nothing about them."""

    mode: Mode
    """The shape of the samples that it gives."""

    def __init__(self, case: ReadyCase) -> None:
        self.session, self.settings = case.session, case.settings
        self._test = case.tests[0] if case.tests else None

    @staticmethod
    @abstractmethod
    def fits(case: ReadyCase) -> bool:
        """Returns whether this driver can launch the case."""

    @abstractmethod
    def watch(self, goal: Goal) -> Samples:
        """Runs the case under the probe up to the goal, and returns all samples so far."""

    def finish(self, samples: Samples) -> Samples:
        """Ends whatever `watch` left running, and returns the complete samples."""
        return samples

    @abstractmethod
    def time_round(self) -> Durations:
        """Times the case in a fresh process, without the probe."""

    def gpu_work(self) -> Sequence[GpuWork]:
        """Records a step's kernels, copies and CUDA calls, if this kind of case is timed from inside."""
        return []

    @abstractmethod
    def weigh_round(self, steps: int | None, *, with_ledger: bool) -> WeighedRound:
        """Finds the peaks of memory in a fresh process. `steps` is how many the round before took."""

    def output_round(self) -> OutputRound | None:
        """Records what the case returns in a fresh process. Returns None if this kind of case cannot."""
        return self.session.ask(RecordOutput())

    def reword(self, result: Result) -> Result:
        """Returns the judged result in the terms of this kind of case."""
        return result

    def _weigh(self, iterations: int | None, seconds: float | None, with_ledger: bool) -> WeighedRound:
        request = Weigh(
            iterations=iterations,
            seconds=seconds,
            max_growth=int(self.settings.max_growth or _WEIGHED_GROWTH),
            with_ledger=with_ledger,
            test=self._test,
            load=self.settings.load,
        )
        return self.session.ask(request)

    def _samples(self, *recordings: Recording, traced: Recording | None = None) -> Samples:
        return Samples(mode=self.mode, gpu=self.settings.gpu, recordings=list(recordings), traced=traced)
