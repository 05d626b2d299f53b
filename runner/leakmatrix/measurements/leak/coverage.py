"""Keeps a verdict from claiming more than the probe could see. docs/processes.md lists the cases."""

from collections.abc import Sequence

from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.model.cupti import cupti_failure
from leakmatrix.model.resources import RESOURCES, TABLE, Resource
from leakmatrix.model.results import Leak
from leakmatrix.model.samples import SWEEP, Coverage, Recording, Samples

_ADDRESS_SPACE = 1 << 47
"""No process can address more bytes than this, so a level beyond it was never true."""
_MIN_UNCOUNTED_CALLS = 3
"""Fewer objects than this would not be a leak even if they were counted."""
_ADDED_LATER = ("mempool", "import", "driver_object")


def _levels(recording: Recording) -> list[int]:
    levels = [level for column in recording.series.ledger.values() for level in column]
    for process in recording.processes:
        levels += [*process.at_exit.values(), *(max(peaks.highest) for peaks in process.peaks.values())]
    return levels


def impossible(samples: Samples) -> str | None:
    """Returns the reason for an `error` if the counters hold what cannot be true."""
    if all(abs(level) < _ADDRESS_SPACE for run in samples.recordings for level in _levels(run)):
        return None
    return (
        "The probe counted more memory than a process can have, so no rate is given. The program may write"
        " outside its blocks, or free them with another allocator. Check it with AddressSanitizer."
    )


def blind_spot(samples: Samples) -> str | None:
    """Returns the reason for an `error` if a pass would vouch for something that was not watched."""
    last = samples.recordings[-1]
    coverage = last.coverage or Coverage()
    if coverage.unwatched:
        return (
            f"Not watched: {', '.join(coverage.unwatched)}. The probe cannot be loaded into a program that is"
            " static, setuid or built for another C library. Link it dynamically, against glibc."
        )
    if both := sorted({*coverage.uncounted} & {*coverage.sanitized}):
        return (
            f"Not watched: the memory of {', '.join(both)}, which has a sanitizer linked in."
            " Build it without -fsanitize, or link the sanitizer's shared library."
        )
    if coverage.without_slot:
        return f"Not watched: {coverage.without_slot} processes, as too many were alive at once. Start fewer."
    if last.ending.left_working and samples.mode == SWEEP:
        return (
            "Not watched: the end of a process that it left running, and that was still taking memory."
            " Make the command wait for it, or keep it in the foreground."
        )
    return None


def believable(readings: Sequence[Reading], recording: Recording) -> list[Reading]:
    """Leaves out the passing readings of what the ledger could not count in one of the processes."""
    partial = ["heap", "mapped"] if recording.coverage and recording.coverage.uncounted else []
    partial += ["driver_object"] if _uncounted_calls(recording) else []
    return [r for r in readings if r.resource not in partial or r.trend.kind != "flat"]


def _uncounted_calls(recording: Recording) -> list[str]:
    calls = recording.coverage.uncounted_calls if recording.coverage else {}
    return sorted(name for name, count in calls.items() if count >= _MIN_UNCOUNTED_CALLS)


def remarks(recording: Recording, leaks: Sequence[Leak]) -> str:
    """Returns the sentences on what the ledger saw of CUDA, each after a space."""
    text = "".join(
        f" The {TABLE[leak.resource].noun}s come from {leak.call}."
        for leak in leaks
        if leak.resource in ("import", "driver_object") and leak.call and not leak.symptom_of
    )
    if calls := _uncounted_calls(recording):
        text += f" What it makes with {' and '.join(calls)} is not counted."
    return f"{text} {cupti_failure(recording.cupti_error)}" if recording.cupti_error else text


def expected_resources(recording: Recording) -> tuple[Resource, ...]:
    """Samples from before a resource was watched are not said to lack it."""
    later = [name for name in _ADDED_LATER if name not in recording.series.ledger]
    later += [] if recording.coverage else ["resident"]
    return tuple(name for name in RESOURCES if name not in later)
