"""Lets a case run until its leak verdict is settled, and no longer."""

from collections.abc import Mapping, Sequence
from typing import Any

from typing_extensions import Self

from leakmatrix.engines.gpus import Gpu
from leakmatrix.measurements.api import Measurement
from leakmatrix.measurements.leak.compare import leak_differences
from leakmatrix.measurements.leak.stopping import first_goal, next_goal
from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.redact import redact
from leakmatrix.model.results import Result
from leakmatrix.model.samples import Samples

_WRITTEN_BY_THE_CASE = ("log", "errors", "python_line", "descriptor")


class LeakMeasurement(Measurement):
    name = "leak"
    counts_cuda_calls = True
    compare = staticmethod(leak_differences)

    @classmethod
    def record(cls, cells: Sequence[Self], gpu: Gpu | None) -> None:
        for cell in cells:
            cell._record()

    def _record(self) -> None:
        goal = first_goal(self.driver.mode, self.settings)
        samples = self.driver.watch(goal)
        while following := next_goal(samples, self.settings, goal):
            samples = self.driver.watch(goal := following)
        samples = self.driver.finish(samples)
        self.libraries = {path for recording in samples.recordings for path in recording.libraries}
        self.samples = Samples.model_validate(_redacted(samples.model_dump(), self.settings.env))

    def judge(self, result: Result) -> Result:
        assert self.samples
        verdict = judge(self.samples, self.settings.tolerance)
        return result.model_copy(update=vars(verdict) | {"log": self.samples.recordings[-1].ending.log})


def _redacted(value: Any, env: Mapping[str, str], key: str = "") -> Any:
    """Takes credentials out of every text that the case wrote."""
    if isinstance(value, dict):
        return {name: _redacted(item, env, name) for name, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict | str):
        return [_redacted(item, env, key) for item in value]
    return redact(value, env) if isinstance(value, str) and key in _WRITTEN_BY_THE_CASE else value
