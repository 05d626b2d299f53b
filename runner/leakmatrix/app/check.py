"""Judges one program in the active environment, with no matrix file and no stored run."""

import os
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from leakmatrix.engines.gpus import choose_gpus
from leakmatrix.execute.assemble import empty_run, with_results
from leakmatrix.execute.options import RunOptions
from leakmatrix.execute.outcomes import Batch
from leakmatrix.execute.pool import HostPool
from leakmatrix.model.errors import UsageError
from leakmatrix.model.results import Result, Run
from leakmatrix.model.suggestions import did_you_mean
from leakmatrix.plan.jobs import make_plan
from leakmatrix.spec.base import ActiveEnvironment
from leakmatrix.spec.cases import NATIVE_SUFFIXES
from leakmatrix.spec.matrix import Axis, Case, Matrix
from leakmatrix.spec.scripts import is_step_case
from leakmatrix.spec.sections import CaseSection

_TIMEOUT_S = 7 * 24 * 3600  # The user is at the terminal and has Ctrl-C, so a long program is not a hung one.


def program_case(words: Sequence[str], python: str, seconds: float | None) -> Case:
    """Returns the case for a file with its arguments, or for a command. It works in the current folder."""
    first, *arguments = words
    if first.startswith("-"):
        raise UsageError(f"check has no option {first}", "See `leakmatrix check --help`.")
    here, path = Path.cwd(), Path(first)
    search_path = os.pathsep.join([os.path.dirname(python), *os.get_exec_path()])
    on_path = first in ("python", "python3") or shutil.which(first, path=search_path)
    is_source = path.suffix in (".py", *NATIVE_SUFFIXES) and (path.exists() or not (on_path or " " in first))
    if is_source or (path.is_dir() and not on_path):
        return _file_case(path, arguments, seconds)
    if on_path:
        scripts = (word for word in arguments if word.endswith(".py") and first.startswith("python"))
        name, command = Path(next(scripts, first)).stem, shlex.join(words)
    elif path.is_file() and os.access(path, os.X_OK):
        name, command = path.stem, shlex.join([f"./{first}", *arguments])
    elif path.exists():
        remedy = "Give a .py, .c, .cpp or .cu file, a CMake folder, an executable, or -- and a command."
        raise UsageError(f"{first} is not something that can be run", remedy)
    else:
        remedy = (
            "For shell syntax, write -- sh -c '...'." if " " in first or "=" in first else "Check its name."
        )
        raise UsageError(f"{first} is neither a file nor a program on PATH", remedy)
    return Case(name, "command", here, Path(), None, (), None, _settings(seconds, command=f"exec {command}"))


def _file_case(path: Path, arguments: Sequence[str], seconds: float | None) -> Case:
    if not path.exists():
        siblings = [entry.name for entry in path.parent.glob(f"*{path.suffix}")]
        hint = did_you_mean(path.name, siblings)
        raise UsageError(f"{path} does not exist", hint if hint.endswith("?") else "Check its path.")
    if path.is_dir() and not (path / "CMakeLists.txt").is_file():
        raise UsageError(f"{path} is a folder with no CMakeLists.txt", "Name the program in it.")
    source, args = os.path.relpath(path.parent.resolve() / path.name), shlex.join(arguments)
    kind: Literal["python", "native", "cmake", "command"]
    if path.suffix != ".py":
        kind, settings = "cmake" if path.is_dir() else "native", _settings(seconds, args=args)
    elif not arguments and is_step_case(path):
        kind, settings = "python", _settings(seconds)
    else:
        command = f"exec python3 {shlex.quote(f'./{source}')} {args}"
        kind, settings = "command", _settings(seconds, command=command)
    return Case(path.resolve().stem, kind, Path.cwd(), Path(), source, (), None, settings)


def with_flags(case: Case, flags: list[str]) -> Case:
    if case.kind not in ("native", "cmake"):
        raise UsageError(f"--flags is for a compiler, and {case.name} is not compiled", "Remove it.")
    return replace(case, settings=case.settings.model_copy(update={"flags": flags}))


def _settings(seconds: float | None, command: str | None = None, args: str = "") -> CaseSection:
    return CaseSection.model_construct(command=command, args=args, seconds=seconds, timeout=_TIMEOUT_S)


def check_case(
    case: Case, python: str, axes: Mapping[str, Axis], command: str, progress: Callable[[Result], None]
) -> Run:
    """Measures the case once in each cell, on the first GPU if there is one.

    After Ctrl-C it returns a run that is not complete. `command` is the one that the user typed.
    """
    gpus = choose_gpus(None)[0][:1]
    settings = case.settings.model_copy(update={"gpu": bool(gpus)})
    matrix = Matrix(
        file=Path(),
        base=ActiveEnvironment.model_construct(python=python),
        axes=dict(axes),
        cases=[replace(case, needs=tuple(axes), settings=settings)],
        packages=[],
        exclude=[],
        include=[],
        known=[],
        overrule=["all"],
        memory=None,
        keep=None,
    )
    plan, model, now = make_plan(matrix), gpus[0].model if gpus else None, datetime.now(timezone.utc)
    results: dict[str, Result] = {}
    options = RunOptions(engine="local", gpus=gpus[0].uuid if gpus else "none")
    with closing(HostPool(options, {})) as pool, suppress(KeyboardInterrupt):
        pool.start([Batch((job,), model) for job in plan.jobs], [])
        for outcome in pool.outcomes():
            results[outcome.result.id] = outcome.result.model_copy(update={"command": command})
            progress(outcome.result)
    run = empty_run(plan, f"{now:%Y%m%dT%H%M%S.%f}"[:-3] + "Z", now.isoformat(timespec="seconds"))
    about = {"engine": "local", "engine_reason": f"It ran in the environment of {python}."}
    run = run.model_copy(update=about | {"complete": len(results) == len(plan.jobs)})
    return with_results(run, [job.id(model) for job in plan.jobs], results)
