"""Writes amounts and durations for a person."""

from leakmatrix.model.resources import TABLE, Resource

KIB, MIB = 1 << 10, 1 << 20


def number(value: float) -> str:
    """Returns three significant digits, without an exponent for large values."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def size(count: float) -> str:
    """Returns bytes in binary units: "124 B", "8 MiB"."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if abs(count) < 1023.5:
            return f"{number(count)} {unit}"
        count /= 1024
    return f"{number(count)} TiB"


def amount(resource: Resource, value: float) -> str:
    """Returns an amount with its resource: "8 MiB of GPU memory", "1 stream", "2 file descriptors"."""
    noun = TABLE[resource].noun
    if TABLE[resource].in_bytes:
        return f"{size(value)} of {noun}"
    return f"{number(value)} {noun}{'' if number(value) == '1' else 's'}"


def duration(seconds: float) -> str:
    """Returns a duration in the largest unit that fits: "13 µs", "4.2 h"."""
    scales = [(31_557_600, "years"), (86_400, "days"), (3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms")]
    for scale, unit in [*scales, (1e-6, "µs")]:
        if seconds >= scale:
            return f"{number(seconds / scale)} {unit}"
    return f"{number(seconds * 1e9)} ns"


def times(ratio: float, interval: tuple[float, float], statistic: str = "median") -> str:
    """Returns a ratio with its interval: "1.25x as long (1.22x to 1.28x)"."""
    which = {"mean": " on average", "p95": " at the 95th percentile"}.get(statistic, "")
    return f"{ratio:.2f}x as long{which} ({interval[0]:.2f}x to {interval[1]:.2f}x)"
