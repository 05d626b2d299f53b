"""Declares the keys of matrix.yaml."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from typing_extensions import Self

from leakmatrix.catalogue.components import catalogue
from leakmatrix.catalogue.sources import KeyProblem, Line, Requirements, Section, Source, as_list
from leakmatrix.model.suggestions import fold
from leakmatrix.spec.base import BaseSection as BaseSection
from leakmatrix.spec.forms import (
    Amount,
    Command,
    Flags,
    Margin,
    Measures,
    Name,
    Patterns,
    Seconds,
    SelectorSection,
    Text,
    Tolerance,
    Versions,
    Whole,
    Words,
    at_least,
    words,
)

MAX_AXES = 64  # Seventeen axes of two versions exceed the limit on cells, so most of these have just one.
MAX_CASES = 2000  # Each case reads its files, and this many are still validated within seconds.

_DEFAULT_TIMEOUT_S = 300  # It leaves time to load a large model, and still ends a hung job within minutes.
_MAX_ITERATIONS = 10**12  # Even at a microsecond each, this many take longer than a week.
_MIN_ROUNDS = 3  # Fewer rounds say too little about their spread.
_DEFAULT_ROUNDS = 10  # This many let a comparison of two cells reach significance.
_MAX_ROUNDS = 1000  # Each round starts a process, so more would take hours in a matrix.
_MIN_MEMORY = 64 << 20  # A smaller limit is almost certainly a number whose unit was left out.


def _has_keys_of(value: dict[str, Any], section: type[Section]) -> bool:
    return not set(section.declared()).isdisjoint(map(fold, value))


def _is_by_name(value: dict[str, Any], section: type[Section]) -> bool:
    """Returns whether the keys are names that the user chose, each with its settings."""
    return not _has_keys_of(value, section) and all(isinstance(v, dict | None) for v in value.values())


class AxisSection(Source):
    """A list of versions, or `versions` beside a source that serves them all ({version} is filled in)."""

    versions: Versions

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, dict) and not _is_by_name(value, cls):
            is_numbered = any(re.match(r"[vV]?\d|latest$", key) for key in value)
            if _has_keys_of(value, cls) or not is_numbered:
                return value
        return {"versions": value}


class OutputTolerance(Section):
    """A number passes if it is within atol + rtol times its old size. One number alone stands for both."""

    rtol: Margin | None = None
    atol: Margin | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"rtol": value, "atol": value} if isinstance(value, str | float) else value


class CaseSection(Section):
    """A bundled case's name, or one of the user's own."""

    name: Name | None = None
    """The file's stem unless given. Without path, command or onnx, it names a bundled case."""
    path: Line | None = None
    """A .py, .c, .cpp or .cu file, a folder with a CMakeLists.txt, or an executable."""
    command: Command | None = None
    """A shell command. {iterations} is filled in."""
    onnx: Line | None = None
    """A model to build in each TensorRT and to loop inference on."""
    pytest: Line | None = None
    """A file or folder of tests, or a test in a file. Each test gets a result of its own."""
    serve: Command | None = None
    """A shell command that runs a server in the foreground. {port} is filled in with a free port."""
    load: Command | None = None
    """A shell command that makes {iterations} requests to the server on {port}, and then ends."""
    args: Command = ""
    """Arguments for a program that `path` names. {iterations} is filled in."""
    flags: Flags = []
    """Further flags for the compiler, or for cmake."""
    gpu: bool = True
    """Whether it needs a GPU."""
    needs: Words | None = None
    """The axes that matter to this case; all of them unless given."""
    when: SelectorSection = {}
    """Run it only in the cells that match."""
    measure: Measures = ["leak"]
    control: Line | None = None
    """A case that does the same work without the suspect call."""
    summary: Line | None = None
    """One line for the report."""
    uses: Words = []
    """Optional parts of a component, such as cublas, that the source does not mention."""
    packages: Requirements = []
    """Further pip packages for this case."""
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Text] = {}
    timeout: Seconds = _DEFAULT_TIMEOUT_S
    """The limit for a program's run, or for one call of setup, step or teardown."""
    iterations: Annotated[int, Field(ge=1, le=_MAX_ITERATIONS), Whole] | None = None
    """Run this many iterations, rather than until the verdict is settled."""
    seconds: Seconds | None = None
    """How long the loop may take. A program without {iterations} is stopped and judged then."""
    max_growth: Annotated[Amount, AfterValidator(at_least(1))] | None = None
    """Stop once memory has grown by this much."""
    rounds: Annotated[int, Field(ge=_MIN_ROUNDS, le=_MAX_ROUNDS), Whole] = _DEFAULT_ROUNDS
    """The number of timing rounds."""
    tolerance: Tolerance = {}
    """The growth per iteration that still passes."""
    output_tolerance: OutputTolerance | None = None
    """How far the numbers that a step returns may differ between stacks; by default it suits their type."""
    allow_errors: Patterns = []
    """Regular expressions for log lines that look like errors but are not."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Takes a name or a file, alone or as the key of its settings."""
        value = {value: None} if isinstance(value, str) else value
        if not isinstance(value, dict) or not value:
            return value
        (word, inner), *rest = value.items()
        if (
            _is_by_name({word: inner}, cls)
            and not (rest and inner)
            and not re.match(r"x_|\w\w+:", fold(word))
        ):
            settings = inner or dict(rest)
            key = "onnx" if word.endswith(".onnx") else "path" if re.search(r"[./\\]", word) else "name"
            key = "name" if key == "path" and "path" in settings else key
            value = value if key in settings else {key: word} | settings
        for key, item in value.items():
            if fold(key) == "needs" and item is None:
                raise KeyProblem(key, "needs is empty. Write `needs: []` for no axis, or remove it for all")
        return value

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        for key in ("command", "serve", "load"):
            if getattr(self, key) is not None and not getattr(self, key).strip():
                raise KeyProblem(key, "the command is empty. Write one, or remove the key")
        for key in ("path", "command", "onnx", "serve", "load", "args") if self.pytest else ():
            if getattr(self, key):
                remedy = "Give options in pytest's own settings, or as PYTEST_ADDOPTS under `env`"
                raise KeyProblem(
                    key, f"a pytest case has no {key}. {remedy if key == 'args' else 'Remove it'}"
                )
        if self.serve or self.load:
            self._check_server()
        if not (self.name or self.is_own or self.onnx):
            raise ValueError("a case needs a name, a path, a command or an onnx model. Add one")
        if self.onnx and (self.path or self.command):
            raise ValueError("an onnx case has no path or command. Make them two cases")
        if self.command and self.args:
            raise ValueError("a command has no separate args. Put them in the command")
        return self

    def _check_server(self) -> None:
        if not self.serve:
            raise KeyProblem("load", "a load needs a server. Add `serve`, the command that runs it")
        if not self.load:
            raise KeyProblem("serve", "a server needs a load. Add `load`, a command that makes requests")
        for key in ("command", "args", "onnx"):
            if getattr(self, key):
                raise KeyProblem(key, f"a server has no {key}. Put its whole command line in `serve`")
        for key, text in (("serve", self.serve), ("load", self.load)):
            for word in re.findall(r"(?i)\$\{port\}|\{\{port\}\}|\{ ?port ?\}", text):
                if word not in ("{port}", "${PORT}"):
                    raise KeyProblem(key, f"{word} is not filled in. Did you mean {{port}}?")
        if "{iterations}" in self.serve:
            raise KeyProblem("serve", "a server runs until it is stopped. Move {iterations} to `load`")
        if "{iterations}" not in self.load:
            raise KeyProblem("load", "the load must make {iterations} requests. Put that in its command")
        if "{port}" in self.serve and "{port}" not in self.load:
            raise KeyProblem("load", "the load does not know the server's port. Put {port} in its command")

    @property
    def is_own(self) -> bool:
        """Whether it is the user's own code, and not a bundled case."""
        return bool(self.path or self.command or self.serve or self.pytest)


class KnownSection(Section):
    """A finding that is reported, but does not fail the run."""

    case: Line
    when: SelectorSection = {}
    """The versions in which it is known; all of them unless given."""
    reason: Text = "known"
    up_to: Tolerance = {}
    """The largest leak per iteration that is known. More than that, or another resource, is a finding."""
    site: Line | None = None
    """Where the known leak is made, such as "*cudnnCreate*". A leak elsewhere is a finding."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"case": value} if isinstance(value, str) else value

    @classmethod
    def hint(cls, key: str) -> str:
        return f"Write it like when: {{{key}: ...}}." if key.lower() in catalogue() else super().hint(key)


def case_list(value: Any) -> Any:
    if isinstance(value, dict) and _is_by_name(value, CaseSection):
        return [{name: settings} for name, settings in value.items()]
    return words(value)


class MatrixSection(Section):
    """A leakmatrix matrix file."""

    base: BaseSection | None = None
    """The image that cells start from; by default one is built."""
    axes: Annotated[dict[str, AxisSection], Field(max_length=MAX_AXES)] = {}
    """The libraries to cross, each with its versions."""
    packages: Requirements = []
    """Pip packages for every cell."""
    exclude: Annotated[list[SelectorSection], BeforeValidator(as_list)] = []
    """Cells to leave out."""
    include: Annotated[list[SelectorSection], BeforeValidator(as_list)] = []
    """Cells to add. An entry is crossed with the axes that it does not name."""
    cases: Annotated[list[CaseSection], Field(min_length=1, max_length=MAX_CASES), BeforeValidator(case_list)]
    known: Annotated[list[KnownSection], BeforeValidator(as_list)] = []
    tolerance: Tolerance = {}
    """The growth per iteration that still passes, in every case."""
    overrule: Words = []
    """Ids of compatibility rules to ignore, or `all`."""
    memory: Annotated[Amount, AfterValidator(at_least(_MIN_MEMORY))] | None = None
    """The most host memory that a job may take; three quarters of the host's unless given."""
    keep: Annotated[int, Field(ge=1), Whole] | None = None
    """How many runs to keep in the output folder."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        axes = value.get("axes") if isinstance(value, dict) else None
        for key in axes if isinstance(axes, dict) else ():
            if key in ("cases", "exclude", "include", "known", "packages"):
                raise KeyProblem(key, f"{key} is indented as if it were an axis. Move it to the left margin")
        return value

    @classmethod
    def hint(cls, key: str) -> str:
        if key.lower() in catalogue():
            return "Indent it under `axes:`."
        return "Indent it under its case." if fold(key) in CaseSection.declared() else super().hint(key)
