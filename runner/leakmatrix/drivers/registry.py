"""Lists every driver."""

from leakmatrix.drivers.api import Driver, ReadyCase
from leakmatrix.drivers.pytest import PytestDriver
from leakmatrix.drivers.server import ServerDriver
from leakmatrix.drivers.single_run import SingleRunDriver
from leakmatrix.drivers.steps import StepsDriver
from leakmatrix.drivers.sweep import SweepDriver

DRIVERS: tuple[type[Driver], ...] = (
    PytestDriver,
    ServerDriver,
    StepsDriver,
    SweepDriver,
    SingleRunDriver,
)


def driver_for(case: ReadyCase) -> Driver:
    """Returns the first driver that fits the case."""
    return next(driver for driver in DRIVERS if driver.fits(case))(case)
