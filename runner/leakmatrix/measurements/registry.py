"""Lists every measurement, in the order in which they run and are judged."""

from collections.abc import Collection

from leakmatrix.measurements.api import Measurement
from leakmatrix.measurements.leak.measurement import LeakMeasurement
from leakmatrix.measurements.memory.measurement import MemoryMeasurement
from leakmatrix.measurements.output.measurement import OutputMeasurement
from leakmatrix.measurements.timing.measurement import TimingMeasurement
from leakmatrix.model.results import Measure

MEASUREMENTS: tuple[type[Measurement], ...] = (
    LeakMeasurement,
    TimingMeasurement,
    MemoryMeasurement,
    OutputMeasurement,
)


def measurements_named(names: Collection[Measure]) -> list[type[Measurement]]:
    return [measurement for measurement in MEASUREMENTS if measurement.name in names]
