"""Turns samples into rates, and prints them beside the reported ones."""

import statistics
from typing import Any

from . import gauges
from .program import Run

ROWS = 10
"""This many rows show whether the growth is steady, and fit on one screen."""
TOLERANCE = 0.2
"""Two runs of one leak differ by less than this share, though lists and pools grow in steps."""
_POSITIONS = ("pid", "turns", "seconds", "exit")
_ORDER = ("heap", "malloc", "mapped", "writable", "resident", "device", "fd", "thread")


def _names(samples: "list[Any]") -> "list[str]":
    """Returns the gauges that every sample has."""
    shared = set.intersection(*map(set, samples)) - set(_POSITIONS) if samples else set()
    return [name for name in _ORDER if name in shared] + sorted(shared - set(_ORDER))


def _print_row(first: Any, values: "list[Any]") -> None:
    print(f"{first:>10}", *(f"{value:>12}" for value in values))


def _print_rates(rates: "dict[str, float]", period: str = "iteration") -> "dict[str, float]":
    for name, rate in rates.items():
        print(f"{name}: {rate:+.2f} per {period}")
    return rates


def _print_growth(samples: "list[Any]", position: str) -> None:
    names = _names(samples)
    _print_row(position, names)
    for sample in samples[1:]:
        _print_row(round(sample[position], 2), [sample[name] - samples[0][name] for name in names])


def _slope(first: Any, last: Any, name: str, position: str) -> float:
    return float((last[name] - first[name]) / (last[position] - first[position]))


def _per_turn(samples: "list[Any]", title: str) -> "dict[str, float]":
    if len(samples) < 2:
        return {}
    print(f"{title}; memory in bytes")
    _print_growth(samples, "turns")
    return _print_rates({name: _slope(samples[0], samples[-1], name, "turns") for name in _names(samples)})


def of_steps(run: Run) -> "dict[str, float]":
    return _per_turn([sample for sample in run.samples if "turns" in sample], "Growth after warm-up")


def of_script(run: Run, loop: str) -> "dict[str, float]":
    """Judges the second half of the loop, in the process that got furthest."""
    samples = [sample for sample in run.samples if "turns" in sample]
    last = max(samples, key=lambda sample: sample["turns"], default={})
    half = [s for s in samples if s["pid"] == last["pid"] and 2 * s["turns"] >= last["turns"]]
    return _per_turn(half, f"Growth in the second half of the turns of {loop}")


def over_time(run: Run) -> "dict[str, float]":
    """Returns the median slopes, which leave out the start-up and the shutdown."""
    polled = [sample for sample in run.samples if "seconds" in sample][1:-1]
    if len(polled) <= ROWS:
        return {}
    start, end = polled[0]["seconds"], polled[-1]["seconds"]
    times = [start + (end - start) * row / ROWS for row in range(ROWS + 1)]
    indexes = {sum(sample["seconds"] < time for sample in polled[:-1]) for time in times}
    rows = [polled[index] for index in sorted(indexes)]
    print("Growth over time; memory in bytes")
    _print_growth(rows, "seconds")
    slopes = {
        name: statistics.median(_slope(rows[i - 1], rows[i], name, "seconds") for i in range(1, len(rows)))
        for name in _names(rows)
    }
    return _print_rates(slopes, "second")


def _levels(run: Run, processes: int) -> "dict[str, list[int]]":
    """Returns each gauge at its peak and late in the run, and the counts at the exit as well."""
    levels = {}
    for name in {name for sample in run.samples for name in sample} - set(_POSITIONS):
        peak = max(sample.get(name, 0) for sample in run.samples)
        levels[name] = [peak, max(sample.get(name, 0) if "exit" in sample else 0 for sample in run.samples)]
    for name in gauges.COUNTED if processes else ():
        columns = ([counts.get(name, 0) for counts in run.counts[field]] for field in sorted(run.counts))
        levels[name] = [sum(sorted(column)[-processes:]) for column in columns]
    return levels


def of_two_runs(short: Run, long: Run, iterations: int) -> "dict[str, float]":
    """Returns what the longer run holds more, where that is most. The start-up is in both, and drops out.

    Equally many processes of each run are added up, since one that runs in each iteration is no leak.
    """
    processes = min(len(run.counts[gauges.LEVEL]) for run in (short, long))
    before, after = _levels(short, processes), _levels(long, processes)
    names = [] if short.code or long.code else _names([before, after])
    pairs = [max(zip(before[name], after[name]), key=lambda pair: pair[1] - pair[0]) for name in names]  # noqa: B905
    if names:
        print("Held in each run; memory in bytes")
        _print_row("iterations", names)
        _print_row(iterations, [pair[0] for pair in pairs])
        _print_row(2 * iterations, [pair[1] for pair in pairs])
    return _print_rates({name: (pairs[i][1] - pairs[i][0]) / iterations for i, name in enumerate(names)})


def _comparison(finding: Any, rates: "dict[str, float]") -> str:
    gauge, reported, note = finding["gauge"], finding["reported"], finding["note"]
    line = f"{finding['name']}: reported {reported:,.2f} {finding['unit']}"
    if not gauge:
        return f"{line}. {note}"
    if not rates:
        return f"{line}. The case ended before there were enough samples for a rate."
    if gauge == "heap" and gauge not in rates and "malloc" in rates:
        gauge, note = "malloc", "This includes malloc's overhead, since counter.c could not be used."
    if gauge not in rates:
        needs = "counter.c, which needs gcc and a program that is linked dynamically, with no sanitizer"
        source = needs if gauge in gauges.COUNTED else "a framework or driver that gave no reading"
        return f"{line}. It cannot be measured here, since it is read through {source}."
    measured = rates[gauge] - sum(rates.get(other, 0) for other in finding["beyond"])
    line += f", measured {measured:,.2f}"
    if abs(measured - reported) <= TOLERANCE * reported:
        return f"{line}. They agree within {TOLERANCE:.0%}. {note}"
    if gauge == "heap" and abs(rates["malloc"] - reported) <= TOLERANCE * reported:
        return (
            f"{line}. The report includes malloc's overhead, and with it {rates['malloc']:,.2f} is measured."
        )
    return f"{line}. They differ by more than {TOLERANCE:.0%}. {note}"


def compare(findings: "list[Any]", rates: "dict[str, float]") -> None:
    if findings:
        print("\nThe findings:")
    for finding in findings:
        print("-", _comparison(finding, rates).rstrip())
