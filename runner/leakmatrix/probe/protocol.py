"""The requests that the host sends to a cell, and their replies.

These classes and those of model/samples.py are the one definition of the protocol. The cell has no pydantic,
so cell/messages.py gives it the same messages as plain namespaces, which mypy checks against these classes.
"""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from leakmatrix.model.record import Record
from leakmatrix.model.resources import Resource
from leakmatrix.model.samples import OutputRound, Recording, TimedRound, Trace, WeighedRound

Reply = TypeVar("Reply", bound=BaseModel)


class Request(Record, Generic[Reply]):
    """A request. Its type argument is the class of its reply."""

    # No schema shows these docstrings, and looking for those of generic classes slows each start.
    model_config = ConfigDict(use_attribute_docstrings=False)


class Problem(Record):
    """The reply to any request that the cell could not carry out."""

    problem: str
    log: str


class Component(Record):
    """A read-only folder that holds a component, as the cell sees it."""

    path: str
    wheel: bool
    axis: str | None


class Layout(Record):
    """The parts that the cell joins into one environment."""

    folders: list[Component]
    in_image: list[str]
    """File name patterns of the libraries that the image provides."""
    modules: dict[str, list[str]]
    """Python modules to write. Each imports its parts, and re-exports the last."""
    env: dict[str, str]


class CaseFiles(Record):
    """Where a case is, and how to build and start it."""

    kind: Literal["python", "native", "cmake", "command"]
    root: str
    """The folder of which the case gets a working copy. `folder` is at or below it."""
    folder: str
    source: str | None
    command: str | None
    args: str
    flags: list[str]
    architecture: str
    """The GPU's compute capability without its dot; empty without a GPU."""
    host_nvcc: bool
    """Whether an nvcc from outside the cell's components may be used."""


class Limits(Record):
    """A process tree that passes one of these limits is killed, and its case fails."""

    timeout: float
    """Seconds without progress."""
    memory: int
    processes: int
    output: int
    allowed_errors: list[str]


class Goal(Record):
    """How far a case should run next. The stopping rule chooses it; the cell only checks it."""

    iterations: int | None = None
    seconds: float | None = None
    growth: dict[Resource, int] = {}
    """A loop pauses once one of these has grown by this much."""
    min_iterations: int = 0
    """Neither `seconds` nor `growth` pauses a loop before this many iterations."""
    share_of_free: dict[Resource, float] = {}
    """The case stops once it has taken this share of what was free at its start."""
    max_growth: dict[Resource, int] = {}
    """These amounts replace the shares."""
    trace: bool = False
    """Whether to take stacks. A loop then runs for `iterations` and `seconds` more."""


class Entered(Record):
    has_steps: bool
    """Whether the case has step(); otherwise it is a program with its own loop."""
    provided: dict[str, list[str]]
    """The file names of each axis's libraries."""


class Enter(Request[Entered]):
    """Sets up the environment, and builds the case if it needs that. It is the first request."""

    layout: Layout
    case: CaseFiles
    limits: Limits
    gpu: str | None
    cupti: str | None
    cupti_error: int = 0
    """Why the host gives no CUPTI, as a code of model/cupti.py."""
    object_libraries: list[str] = []
    """File name patterns of the libraries whose objects are followed to see whether they are destroyed."""


class RunSteps(Request[Recording]):
    """Runs step() up to a goal, and leaves the process paused. The first such request starts the process."""

    goal: Goal


class RunServer(Request[Recording]):
    """Is RunSteps for a case whose command is a server. A step is one of the requests that `load` makes."""

    load: str
    goal: Goal


class RunTest(Request[Recording]):
    """Is RunSteps for the first of these tests. Its process may stay to run the others, in this order."""

    tests: list[str]
    goal: Goal


class TestNames(Record):
    names: list[str]
    """Each is a file's path from the case's folder, and what follows that in pytest's id."""


class ListTests(Request[TestNames]):
    """Has pytest collect a file or a folder."""

    path: str


class TraceSteps(Request[Trace]):
    """Runs step() further with stacks taken. The reply has the sites' amounts, but not yet their stacks."""

    goal: Goal


class FinishSteps(Request[Recording]):
    """Lets the paused process end. The reply has all that was recorded."""


class RunProgram(Request[Recording]):
    """Watches one run of a program. The goal's `iterations` fills in {iterations}.

    A run that is traced also has the script agent in its Python processes.
    """

    goal: Goal


class TimeRound(Request[TimedRound]):
    """Times one round in a fresh process, without the probe."""

    milliseconds: int
    iterations: int | None = None
    test: str | None = None
    with_activity: bool = False
    """Whether CUPTI records the GPU's work in further steps. Such a round's durations are not used."""


class TimeServer(Request[TimedRound]):
    """Times one round of requests to a fresh server, without the probe."""

    load: str
    milliseconds: int


class Weigh(Request[WeighedRound]):
    """Finds the peaks of memory in a fresh process. A loop reports them each time that its steps double."""

    iterations: int | None
    seconds: float | None
    """A loop stops early rather than take longer. A program is stopped then."""
    max_growth: int
    """A loop stops early rather than grow by more."""
    with_ledger: bool
    test: str | None = None
    load: str | None = None


class RecordOutput(Request[OutputRound]):
    """Runs the first steps in a fresh process, without the probe, and writes their results to a file."""

    iterations: int | None = None


class Packages(Record):
    versions: dict[str, str]


class ListPackages(Request[Packages]):
    """Lists the cell's packages, and the system's that own one of these loaded libraries."""

    libraries: list[str]
    with_python: bool
    """Whether the case can use the cell's Python."""


class LibraryVersion(Record):
    values: list[int]
    """It is empty if the library did not answer."""


class AskVersion(Request[LibraryVersion]):
    """Calls a library's version function in a process of its own."""

    path: str
    symbol: str
    call: Literal["return", "out", "out-pair", "property"]


class FileIdentity(Record):
    fingerprint: str
    """It is equal for files of equal content."""
    size: int
    package: str | None
    """The name and version of the installed wheel that holds the file."""


class FileIdentities(Record):
    files: dict[str, FileIdentity]
    """A file that cannot be read is left out."""
    copy_roots: list[str]
    """A path below one of these folders is that of a copy. The rest of it is the original's path."""


class IdentifyFiles(Request[FileIdentities]):
    """Identifies the binaries that stacks pass through, so that the host can find their symbols."""

    paths: list[str]


class FilePart(Record):
    base64: str


class ReadFile(Request[FilePart]):
    """Reads a part of a file that the host does not have."""

    path: str
    start: int
    length: int
