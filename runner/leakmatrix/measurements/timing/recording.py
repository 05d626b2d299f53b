"""Times a case in several cells. Rounds are fresh processes, and the cells take turns."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from leakmatrix.engines.gpus import Gpu, disturbances
from leakmatrix.execute.cell import OpenCell
from leakmatrix.measurements.endings import failure
from leakmatrix.measurements.timing.statistics import Round
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.samples import Ending, TimedRound
from leakmatrix.probe.session import parse

_ROUND_MS = 150
_MAX_ITERATIONS = 1 << 24


@dataclass
class Stopwatch:
    """One cell's rounds so far."""

    cell: OpenCell
    rounds: list[Round] = field(default_factory=list)
    libraries: set[str] = field(default_factory=set)
    ending: Ending = field(default_factory=Ending)
    error: LeakmatrixError | None = None
    _iterations: int = 0

    @property
    def is_going(self) -> bool:
        return not self.error and not failure(self.ending)

    def take_round(self, gpu: Gpu | None) -> None:
        with disturbances(gpu) as disturbed:
            first, steps, reference = self._loop() if self.cell.has_steps else self._program()
        self.rounds.append(Round(first, steps, reference, " and ".join(sorted(disturbed)) or None))

    def _run(self, iterations: int | None = None) -> TimedRound:
        timed = parse(
            TimedRound, self.cell.session.ask("time", milliseconds=_ROUND_MS, iterations=iterations)
        )
        self.ending = timed.ending if self.is_going else self.ending
        self.libraries.update(timed.libraries)
        return timed

    def _loop(self) -> tuple[float, list[float], list[float]]:
        timed = self._run()
        return (
            timed.first_ns / 1e9,
            [ns / 1e9 for ns in timed.steps_ns],
            [ns / 1e9 for ns in timed.reference_ns],
        )

    def _program(self) -> tuple[float, list[float], list[float]]:
        """The first call is a run of one iteration, with start-up; a step is what one more adds."""
        if not self.cell.takes_iterations:
            whole = self._run().ending.seconds
            return whole, [whole], []
        first = self._run(1).ending.seconds
        count = self._iterations or max(2, self.cell.settings.iterations or 4)
        is_chosen = bool(self._iterations or self.cell.settings.iterations)
        while True:
            added = self._run(count).ending.seconds - first
            if (
                is_chosen
                or added > max(first, _ROUND_MS / 1000)
                or count >= _MAX_ITERATIONS
                or not self.is_going
            ):
                self._iterations = count
                return first, [max(0, added) / (count - 1)], []
            count *= 4


def time_cells(watches: Sequence[Stopwatch], gpu: Gpu | None) -> None:
    """The order changes each round, so that no drift of the machine favours a cell."""
    order = random.Random(0)
    for _ in range(max((watch.cell.settings.rounds for watch in watches), default=0)):
        for watch in order.sample(watches, len(watches)):
            try:
                if watch.is_going:
                    watch.take_round(gpu)
            except LeakmatrixError as error:
                watch.error = error
