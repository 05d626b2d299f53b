"""The shape of results.json. Released formats only ever gain optional fields; see docs/results.md."""

from typing import Literal

from leakmatrix.model.outputs import Output
from leakmatrix.model.record import Record
from leakmatrix.model.resources import Resource

FORMAT = 1

Status = Literal["clean", "bounded", "leak", "inconclusive", "failed", "skipped", "error"]
Measure = Literal["leak", "timing", "memory", "output"]
Statistic = Literal["median", "mean", "p95"]


class Frame(Record):
    """One native call frame."""

    library: str
    function: str | None = None
    offset: int = 0
    """The return address, relative to where the library was loaded."""
    source: str | None = None
    """The file and line, such as "infer.cpp:41". Only the user's own files have a relative path."""
    package: str | None = None
    """The package that owns the library, with its version, such as "onnxruntime 1.20.1"."""


class Leak(Record):
    """One resource that keeps growing."""

    resource: Resource
    per_iteration: float | None
    """Bytes or handles. It is null for a program whose turns could not be seen, which has `per_second`."""
    site: str | None = None
    """Who made what survives, as "library: function"."""
    measured_by: Literal["ledger", "gauge"] = "ledger"
    growth: float = 0
    """Bytes or handles gained over the stretch that was judged."""
    per_second: float | None = None
    call: str | None = None
    """The allocating call, such as cuModuleLoadData."""
    stack: list[Frame] = []
    """Innermost frame first."""
    python_line: str | None = None
    source_line: str | None = None
    """The line of the user's own C, C++ or CUDA code that led to the allocation, such as "infer.cpp:41"."""
    package: str | None = None
    """The package that owns the site's library, with its version."""
    object: str | None = None
    """What survives, such as torch.Tensor or IExecutionContext."""
    created_by: str | None = None
    """For a library's object, the function that created it, such as cudnnCreate."""
    destroyed: bool | None = None
    """Whether the program destroys that object, so that the leak is the library's; null if unknown."""
    objects_per_iteration: float | None = None
    holder: str | None = None
    """What keeps it, in the user's names, such as "app.Tracker.history (list)"."""
    pool: str | None = None
    """The allocator that it lives in, such as torch, cupy or jax."""
    idle: bool = False
    """What grows is the pool's idle blocks, which the program has freed: fragmentation."""
    accelerating: bool = False
    """The idle blocks grow ever faster, so the rate holds only for the stretch that was judged."""
    loop: str | None = None
    """For a plain script, the file and line of the loop or function whose turns `per_iteration` counts."""
    symptom_of: Resource | None = None
    """Set when this growth is the cost of another leak in the same result."""
    seconds_left: float | None = None
    """Until the resource runs out on the measuring host, at the speed of the measured loop."""
    advisory: str | None = None
    """If this is a leak that the atlas has found in the library, sentences that say so and name the fix."""

    @property
    def quantity(self) -> float:
        """The rate; for a program without one, the whole growth."""
        return self.growth if self.per_iteration is None else self.per_iteration


class Curve(Record):
    """Growth of one resource since the start of the loop, thinned for a chart."""

    resource: Resource
    unit: Literal["iterations", "seconds"] = "iterations"
    x: list[float]
    y: list[float]


class Slowdown(Record):
    """A timing regression against the previous version of one axis, in the same run."""

    axis: str
    than: str
    ratio: float
    interval: tuple[float, float]
    statistic: Statistic = "median"
    """Which duration of a step `ratio` compares."""
    why: str = ""
    """A phrase about the stalls, kernels, copies or calls that explain it."""


class GpuWork(Record):
    """One kernel, kind of copy or CUDA call, in an average step."""

    kind: Literal["kernel", "copy", "call"]
    name: str
    per_step: float
    seconds: float


class Timing(Record):
    """Durations of one step, from rounds in fresh processes."""

    first_call_s: float
    median_s: float
    p95_s: float
    interval_s: tuple[float, float]
    """The 95% confidence interval of `median_s`."""
    rounds_s: list[float]
    """The steady median of each round that was kept."""
    reference_s: float | None = None
    ratio: float | None = None
    """`median_s` over `reference_s`, for a case with a reference operation."""
    discarded: list[str] = []
    """Why each disturbed round was left out."""
    slower: Slowdown | None = None
    steps_per_s: float | None = None
    """The work done in a second, stalls included."""
    means_s: list[float] = []
    tails_s: list[float] = []
    """These are the mean and the 95th percentile of each round, where steps are timed one by one."""
    gpu_work: list[GpuWork] = []
    """What CUPTI recorded in a further round, longest first."""


class PeakLevels(Record):
    """The peaks of one process tree, in bytes. One that was not measured is null."""

    steps: int | None = None
    """How many steps had run by then."""
    device: int | None = None
    resident: int | None = None
    pools: dict[str, int] = {}


class Memory(Record):
    """The most memory that the case held at once, in bytes."""

    peak_device: int | None = None
    """It is null for a case that uses no GPU."""
    peak_resident: int | None = None
    peak_pools: dict[str, int] = {}
    """The most live bytes in each pool, such as torch."""
    steps: int | None = None
    """The steps or requests in a round. It is null for a program with its own loop."""
    rounds: list[PeakLevels] = []
    """The peaks of each fresh process. The figures above are their medians."""
    earlier: list[PeakLevels] = []
    """The peaks after fewer steps, wherever they rose afterwards."""


class Regression(Record):
    """More memory or another output than with the previous version of one axis, in the same run."""

    measure: Measure
    axis: str
    than: str
    text: str
    """A phrase that can follow the case's name."""


class OutOfMemory(Record):
    """A device allocation that failed."""

    asked: int
    free: int | None
    held: int
    """Device bytes that the process had allocated at that moment."""
    requests: list[int]
    """The last different request sizes, oldest first."""
    cause: Literal["leak", "fragmentation", "too large"]


class Loaded(Record):
    """A shared library that was mapped in the measured process."""

    library: str
    path: str
    axis: str | None = None
    version: str | None = None
    """What the library itself reports, where it has a function for that."""


class Result(Record):
    """What one case did in one cell."""

    case: str
    cell: dict[str, str]
    """Only the axes that the case needs; the result holds for every cell that agrees on them."""
    status: Status
    reason: str
    leaks: list[Leak] = []
    """Causes first, then their symptoms."""
    timing: Timing | None = None
    memory: Memory | None = None
    output: Output | None = None
    regressions: list[Regression] = []
    id: str = ""
    """Names the case, cell and GPU model. Equal from run to run, and safe in file names and URLs."""
    measured: list[Measure] = []
    """A `clean` result without "leak" here says nothing about leaks."""
    known: str | None = None
    """The reason from the matrix file's `known`, if its entries cover all that was found."""
    known_entries: list[int] = []
    """The places in the run's `known` of the entries for this case and cell, also if it exceeds them."""
    versions: dict[str, str] = {}
    """The exact version that each axis resolved to."""
    packages: dict[str, str] = {}
    """Every installed package, with its version."""
    loaded: list[Loaded] = []
    iterations: int | None = None
    limits: dict[Resource, float] = {}
    """For each watched resource, the smallest leak per iteration that would have been seen."""
    unwatched: list[Resource] = []
    curves: list[Curve] = []
    out_of_memory: OutOfMemory | None = None
    gpu: str | None = None
    """The GPU model; null for a case that needs none."""
    driver: str | None = None
    host: str | None = None
    case_digest: str | None = None
    """Changes when the case's source or command does."""
    seconds: float = 0
    log: str = ""
    command: str = ""
    """Runs this result again."""

    @property
    def is_finding(self) -> bool:
        """A leak, a failure or a regression, whether or not it is known."""
        return self.status in ("leak", "failed") or self.has_regression

    @property
    def has_regression(self) -> bool:
        """Whether its timing, memory or output is worse than with the version before."""
        return bool(self.regressions or (self.timing and self.timing.slower))

    @property
    def is_measured(self) -> bool:
        """Whether the case ran to a verdict."""
        return self.status in ("clean", "bounded", "leak", "failed")


class CaseInfo(Record):
    """A case as the run saw it."""

    name: str
    needs: list[str]
    summary: str = ""
    control: str | None = None
    """The case that does the same work without the suspect call."""


class Known(Record):
    """An entry of the matrix file's `known`."""

    case: str
    when: dict[str, list[str]] = {}
    reason: str = ""
    up_to: dict[Resource, float] = {}
    """The largest rates that it covers. If there are any, it covers no other resource."""
    site: str | None = None
    """A pattern for where the leaks that it covers are made."""

    @property
    def is_limited(self) -> bool:
        return bool(self.up_to or self.site)


class Run(Record):
    """One run of a matrix: the whole of results.json."""

    format: int = FORMAT
    id: str
    """The run folder's name. Ids sort by start time."""
    started: str
    """UTC, in ISO 8601."""
    complete: bool = True
    is_narrowed: bool | None = None
    """Whether --case or --only left out a part of the matrix. It is null if that is not known."""
    leakmatrix: str = ""
    matrix: str = ""
    """The matrix file's name."""
    engine: str = ""
    engine_reason: str = ""
    axes: dict[str, list[str]] = {}
    """Versions oldest first."""
    cells: list[dict[str, str]] = []
    """The full combinations that can exist, after `--only`."""
    cases: list[CaseInfo] = []
    known: list[Known] = []
    trusted: bool = True
    """False when a self-check in `controls` gave the wrong answer."""
    controls: list[Result] = []
    results: list[Result]


def outcome_of(result: Result) -> str | None:
    """One of "leak", "failed" and "pass"; None for a result that says nothing about leaks."""
    if result.status in ("leak", "failed"):
        return result.status
    return "pass" if result.is_measured and "leak" in result.measured else None
