"""Records what a case's first steps return, in several fresh processes."""

from collections.abc import Mapping, Sequence

from typing_extensions import Self

from leakmatrix.drivers.api import ReadyCase
from leakmatrix.engines.gpus import Gpu
from leakmatrix.measurements.api import Measurement
from leakmatrix.measurements.endings import failure
from leakmatrix.measurements.output.compare import NOTHING, has_content, output_differences
from leakmatrix.measurements.output.records import Part, read_steps
from leakmatrix.measurements.output.rounds import Steps, agree, join_rounds
from leakmatrix.measurements.output.sketch import FIRST_STEP, LATER_STEP, sketch
from leakmatrix.measurements.regressions import with_regressions
from leakmatrix.model.outputs import Output, Value
from leakmatrix.model.redact import redact
from leakmatrix.model.results import Result
from leakmatrix.model.samples import Ending

_MIN_ROUNDS, _MAX_ROUNDS = 5, 8
"""A value that a coin decides looks steady on two stacks, and different, once in 512 times with five."""
_MAX_TYPES_NAMED = 4
_NO_OUTPUT = (
    "It gives no output to compare. Have step() return its result, or call leakmatrix_output() in C or C++."
)


class OutputMeasurement(Measurement):
    name = "output"
    compare = staticmethod(output_differences)

    def __init__(self, case: ReadyCase) -> None:
        super().__init__(case)
        self._ending = Ending()
        self._rounds: list[Steps] = []
        self._unread: list[str] = []

    @classmethod
    def record(cls, cells: Sequence[Self], gpu: Gpu | None) -> None:
        for cell in cells:
            cell._record()

    def _record(self) -> None:
        sketches: dict[str, Steps] = {}
        while len(self._rounds) < (_MIN_ROUNDS if agree(self._rounds) else _MAX_ROUNDS):
            recorded = self.driver.output_round()
            if not recorded:
                return
            self._ending = recorded.ending
            self.libraries.update(recorded.libraries)
            if failure(self._ending):
                return
            if recorded.digest not in sketches:
                steps = read_steps(b"".join(self.driver.session.read_file(recorded.path, recorded.size)))
                sketches[recorded.digest] = [self._sketch(at, step) for at, step in enumerate(steps or [[]])]
            self._rounds.append(sketches[recorded.digest])

    def _sketch(self, at: int, parts: Sequence[Part]) -> list[Value]:
        if at == 0:
            self._unread = [part.header.where for part in parts if part.header.content == "unread"]
        values = sketch(parts, LATER_STEP if at else FIRST_STEP)
        return [
            value.model_copy(update={"text": value.text and redact(value.text, self.settings.env)})
            for value in values
        ] or [NOTHING]

    def judge(self, result: Result) -> Result:
        if failure(self._ending):
            return self._failed(result, self._ending)
        steps, tolerance = join_rounds(self._rounds) or [[NOTHING]], self.settings.output_tolerance
        output = Output(
            summary=_summary(steps[0]),
            rounds=len(self._rounds),
            steps=steps,
            unread=self._unread[: FIRST_STEP.values],
            rtol=tolerance.rtol if tolerance else None,
            atol=tolerance.atol if tolerance else None,
        )
        result = result.model_copy(update={"output": output})
        if has_content(output):
            varies = "" if agree(self._rounds) else ", which varies from one process to the next"
            return self._reported(result, f"It returns {output.summary}{varies}.", self._ending)
        text = _NO_OUTPUT
        if output.unread:
            text = f"It returns a {output.summary}, which cannot be read. Return numbers, text or arrays."
        if self.settings.measure == ["output"]:
            result = result.model_copy(update={"status": "inconclusive"})
        return self._reported(result, text, self._ending)

    @staticmethod
    def mark_regressions(results: Sequence[Result], axes: Mapping[str, Sequence[str]]) -> Sequence[Result]:
        return with_regressions(results, axes, "output", output_differences)


def _summary(values: Sequence[Value]) -> str:
    types = [value.type for value in values if value.digests] or [values[0].type]
    if len(values) == 1:
        return values[0].type
    return f"({', '.join(types[:_MAX_TYPES_NAMED])}{', …' * (len(types) > _MAX_TYPES_NAMED)})"
