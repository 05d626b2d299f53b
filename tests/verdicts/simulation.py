"""A double of a cell: it samples a generated series as the supervisor would, under the real stopping rule."""

import random

import numpy as np

from leakmatrix.drivers.api import ReadyCase
from leakmatrix.measurements.leak.measurement import LeakMeasurement
from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.samples import Recording, Trace
from leakmatrix.probe.cell.steps import next_sample
from leakmatrix.probe.protocol import RunSteps, TraceSteps
from leakmatrix.spec.sections import CaseSection

LONGEST = 65_537
ITERATIONS = np.arange(LONGEST)


class Loop:
    def __init__(self, levels, step_seconds, method, resource):
        self.levels, self.step_seconds = levels.astype(np.int64), step_seconds
        self.method, self.resource = method, resource
        self.x, self.y = [0], [int(self.levels[0])]
        self.jitter = random.Random(0)

    def ask(self, request):
        if not isinstance(request, RunSteps):
            return Trace() if isinstance(request, TraceSteps) else Recording(why="iterations", ledger=True)
        iterations, seconds = request.goal.iterations, request.goal.seconds
        while (done := self.x[-1]) < iterations and (done < 16 or done * self.step_seconds < seconds):
            horizon = min(iterations, seconds / self.step_seconds)
            end = next_sample(done, iterations, horizon, self.jitter)
            self.x.append(end)
            self.y.append(
                int(self.levels[done + 1 : end + 1].min() if self.method == "ledger" else self.levels[end])
            )
        series = {
            "x": self.x,
            "seconds": [x * self.step_seconds for x in self.x],
            "ledger": {"heap": [0] * len(self.x)},
            "gauge": {},
        }
        series[self.method][self.resource] = self.y
        return Recording(why="iterations", series=series, ledger=True)


def verdict(levels, step_seconds=1e-4, method="ledger", resource="heap"):
    session = Loop(levels, step_seconds, method, resource)
    measurement = LeakMeasurement(ReadyCase(session, CaseSection(name="generated"), has_steps=True))
    LeakMeasurement.record([measurement], None)
    return judge(measurement.samples)
