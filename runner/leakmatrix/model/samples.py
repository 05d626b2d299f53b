"""What the probe measured, raw. Verdicts are pure functions of these values."""

from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, Field, model_validator
from typing_extensions import Self

from leakmatrix.model.blocks import BlockLog
from leakmatrix.model.holders import Holder
from leakmatrix.model.pools import PoolLine, PoolSeries
from leakmatrix.model.record import Record
from leakmatrix.model.resources import Resource
from leakmatrix.model.results import Frame as Frame
from leakmatrix.model.results import GpuWork, PeakLevels  # The cell names it through this module.

Count = Annotated[int, Field(ge=-(1 << 63), le=1 << 63)]
Measure = Annotated[float, Field(ge=0, le=1e18)]
StopReason = Literal["timeout", "memory", "processes", "output", "growth", "seconds"]
PauseReason = Literal["iterations", "seconds", "growth", "limit", "ended"]

Mode = Literal["steps", "ladder", "life"]
"""The shape of the samples. These are the stored spellings of the three constants below."""
STEPS: Final = "steps"
"""One process was sampled between the iterations of its loop."""
SWEEP: Final = "ladder"
"""A program was run several times, with rising {iterations}."""
SINGLE_RUN: Final = "life"
"""A program was run once."""


class Draft(BaseModel):
    """A stored value that the cell fills in step by step. The host never changes one."""


class Series(Record):
    """Levels over a run. Every column has one value for each `x`."""

    x: list[Measure] = []
    """Iterations done; for a program, seconds."""
    seconds: list[Measure] = []
    ledger: dict[Resource, list[Count]] = {}
    """Exact counts. For a loop, the lowest after any iteration since the sample before."""
    gauge: dict[Resource, list[Count | None]] = {}
    """Readings. For heap, mapped and resident memory, only what the ledger does not account for."""
    held: list[Count | None] = []
    """All the memory that the tree really holds, of which the resident gauge is a part. It may be empty."""
    capacity: list[Count | None] = []
    """How much the tree could hold without asking the kernel for more. It may be empty."""
    pools: list[PoolSeries] = []
    """The memory pools of the frameworks that the program used."""

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        lengths = {
            len(self.x),
            len(self.seconds),
            *map(len, self.ledger.values()),
            *map(len, self.gauge.values()),
            *(len(column) for column in (self.held, self.capacity) if column),
            *(len(column) for p in self.pools for column in (p.live, p.reserved, p.counted) if column),
        }
        if len(lengths) > 1:
            raise ValueError("columns differ in length")
        if self.x and "heap" not in self.ledger:
            raise ValueError("the ledger is missing")
        if any(later <= earlier for earlier, later in zip(self.x, self.x[1:], strict=False)):
            raise ValueError("samples are out of order")
        return self

    def first(self, count: int) -> Self:
        """Returns the first `count` samples."""

        def cut(record: Record, *names: str) -> dict[str, Any]:
            return {name: getattr(record, name)[:count] for name in names}

        update = cut(self, "x", "seconds", "held", "capacity")
        update["pools"] = [p.model_copy(update=cut(p, "live", "reserved", "counted")) for p in self.pools]
        for table in ("ledger", "gauge"):
            update[table] = {name: column[:count] for name, column in getattr(self, table).items()}
        return self.model_copy(update=update)


class Lifetime(Record):
    """The course of one site in a program. Each pair is nanoseconds and allocations made."""

    process: str
    peak: Count
    highs: Count
    """How often it reached a new high."""
    rising: tuple[Count, Count]
    """From its first allocation to its last high."""
    last_gap: tuple[Count, Count]
    plateau: tuple[Count, Count]
    """From its last high until it was freed, or the process ended."""
    cpu_ns: tuple[Count, Count, Count] | None = None
    """The process's CPU time before the site's first allocation, while it rose, and on its plateau."""
    freed: bool = False
    """Whether the program freed most of it in the end."""
    cpu_after_ns: Count = 0
    """The process's CPU time after it was freed."""


class Site(Draft):
    resource: Resource
    call: str
    pool: str | None = None
    """The pool that reported its blocks through leakmatrix.h, if one did."""
    stack: list[Frame]
    python_line: str | None = None
    named_calls: list[str] = []
    """The names that are called on the innermost line of the user's native code."""
    amounts: list[Count] = []
    """What it held at each of `Trace.iterations`."""
    footprints: list[Count] = []
    """The same, with the allocator's overhead."""
    life: Lifetime | None = None


class Trace(Record):
    """A further stretch of the loop, with stacks taken."""

    iterations: list[Count] = []
    sites: list[Site] = []
    pool_lines: list[PoolLine] = []
    descriptor: str | None = None
    """What most of the file descriptors that were opened during the loop point to."""


class Loop(Record):
    """A loop in a Python script's own code, or a function of it that a library calls again and again."""

    place: str
    """Its file and line."""
    function: str | None = None
    pid: int
    start_s: Measure
    end_s: Measure
    """The times of its first and last samples, on the clock of the whole recording."""
    cpu_s: Measure
    probe_cpu_after_s: Measure = 0
    """The probe's own CPU time in this process from the last sample on, as in a search for a holder."""
    series: Series
    """Its own process's levels. `x` is in turns, and `seconds` leaves out the probe's time."""
    trace: Trace = Trace()
    holders: list[Holder] = []


class Activity(Record):
    """What a program that ran once was doing, and when."""

    cpu_s: list[Measure]
    """The CPU time of all its processes at each sample of the recording."""
    between_imports: list[tuple[Measure, Measure]] | None = None
    """The longer stretches in which Python neither imported nor shut down. It is null without Python."""
    loops: list[Loop] = []


class Peaks(Record):
    """The highest level in each stretch of `width` allocations."""

    count: Count
    width: Annotated[int, Field(ge=1)]
    highest: Annotated[list[Count], Field(min_length=1)]


class PoolUse(Record):
    """The live bytes of a pool that reports through leakmatrix.h, in one process of a program."""

    name: str
    resource: Resource
    backing: Resource
    """The resource as which the ledger counts the pool's memory."""
    at_exit: Count
    peak: Count


class Process(Record):
    name: str
    identity: str | None = None
    """A digest of its ancestors' names and its command line, without numbers and temporary names."""
    at_exit: dict[Resource, Count]
    peaks: dict[Resource, Peaks]
    held: Count | None = None
    """The most memory that it was seen really to hold."""
    capacity: Count | None = None
    """The most that it could have held without asking the kernel for more."""
    pools: list[PoolUse] = []


class Coverage(Record):
    """The parts of a process tree that the probe could not see into."""

    unwatched: list[str] = []
    """The paths of programs into which the probe cannot be loaded."""
    other_allocators: list[str] = []
    """The names of programs whose allocator is not glibc's."""
    uncounted: list[str] = []
    """The names of programs whose allocator is linked in, so that only its resident memory is seen."""
    sanitized: list[str] = []
    """The names of programs in which a sanitizer holds freed memory back."""
    without_slot: Count = 0
    """How many processes found no room in the shared counters."""
    uncounted_calls: dict[str, Count] = {}
    """How often each driver call was made that seems to create an object, but has no rule in the ledger."""


class Crash(Record):
    """The crash of a process that a shell started, or of a daemon. No exit status need show it."""

    program: str
    signal: int


class Ending(Record):
    code: int | None = 0
    """The exit status, or minus the signal."""
    stopped: StopReason | None = None
    limit: float | None = None
    cut_short: bool = False
    """The process ended before its loop did."""
    left_behind: int = 0
    left_working: bool = False
    """What it left behind was still taking memory when the wait for it was given up."""
    crash: Crash | None = None
    problem: str | None = None
    """What went wrong, where the cell can say it better than the exit status does, as for a failed test."""
    seconds: Measure = 0
    errors: list[str] = []
    log: str = ""

    @property
    def is_good(self) -> bool:
        """Whether the process ran to its own end, and reported no error."""
        return not (self.code or self.stopped or self.cut_short or self.errors or self.crash or self.problem)


class FailedAllocation(Record):
    """The last device allocation that failed for lack of memory."""

    asked: Count
    free: Count | None
    held: Count
    requests: list[Count]


class Recording(Draft):
    """One watched process tree."""

    iterations: Annotated[int, Field(ge=1, le=10**12)] | None = None
    """What a program was given for {iterations}."""
    why: PauseReason = "ended"
    """Why a loop was last paused."""
    series: Series = Series()
    room: dict[Resource, Count] = {}
    """How much was free at the start."""
    ledger: bool = False
    """Whether CUDA calls were counted."""
    cupti_error: int = 0
    """Why they were not, as a code of model/cupti.py."""
    hooked: bool = True
    """Whether the probe was loaded at all."""
    coverage: Coverage | None = None
    """Samples that were stored before resident memory was weighed have none."""
    descriptor: str | None = None
    """What most of a program's newest file descriptors point to."""
    trace: Trace = Trace()
    processes: list[Process] = []
    sites: list[Site] = []
    block_logs: list[BlockLog] = []
    activity: Activity | None = None
    holders: list[Holder] = []
    """Where Python objects piled up in a few further turns."""
    out_of_memory: FailedAllocation | None = None
    ending: Ending = Ending()
    libraries: list[str] = []


class Samples(Record):
    """All that was recorded for one leak verdict."""

    mode: Mode
    gpu: bool
    recordings: Annotated[list[Recording], Field(min_length=1)]
    traced: Recording | None = None
    """For a sweep, one more run with stacks taken."""


class WeighedRound(Record):
    peaks: Annotated[list[PeakLevels], Field(min_length=1)]
    """The peaks after ever more steps. The last include the end of the process."""
    ending: Ending
    libraries: list[str] = []


class OutputRound(Record):
    path: str
    """The cell's file that holds the results, until the next round."""
    size: Count
    digest: str
    ending: Ending
    libraries: list[str] = []


class TimedRound(Record):
    first_ns: Count = 0
    steps_ns: list[Count] = []
    reference_ns: list[Count] = []
    gpu_work: list[GpuWork] = []
    ending: Ending
    libraries: list[str] = []
