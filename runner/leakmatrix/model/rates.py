"""Writes the rate of a leak, in the one wording that every message and report uses."""

from leakmatrix.model.results import Leak
from leakmatrix.model.units import amount

PER_ITERATION, PER_SECOND, OVER_THE_RUN = "per iteration", "per second", "over the run"


def rate_parts(leak: Leak) -> tuple[float, str]:
    """Returns the bytes or handles that leak, and the period in which they do."""
    if leak.per_iteration is not None:
        return leak.per_iteration, PER_ITERATION
    if leak.per_second:
        return leak.per_second, PER_SECOND
    return leak.growth, OVER_THE_RUN


def rate_value(leak: Leak) -> float:
    """Returns the number that `rate` shows."""
    return rate_parts(leak)[0]


def rate(leak: Leak) -> str:
    """Returns the rate in words: "8 MiB of GPU memory per iteration"."""
    value, period = rate_parts(leak)
    return f"{amount(leak.resource, value)} {period}"
