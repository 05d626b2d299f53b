"""The `leakmatrix check` command."""

import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import typer
from pydantic import TypeAdapter
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from leakmatrix.app.check import check_case, program_case, with_flags
from leakmatrix.app.other_versions import suspect_package, versions_axis
from leakmatrix.cli import options
from leakmatrix.cli.console import err, out, say
from leakmatrix.decide.advisories import run_warnings
from leakmatrix.decide.origin import main_facts
from leakmatrix.decide.outcome import exit_code
from leakmatrix.model.errors import UsageError
from leakmatrix.model.rates import rate
from leakmatrix.model.redact import redact
from leakmatrix.model.results import Result
from leakmatrix.model.versions import describe
from leakmatrix.render.terminal import print_run
from leakmatrix.spec import forms
from leakmatrix.stacks.environments import active_python, describe_environment
from leakmatrix.store.folder import to_json

CONTEXT = {"ignore_unknown_options": True}
"""An option that `check` does not know is the program's, as is everything after --."""

_MAX_LEAKS = 3  # More would no longer be a few lines. --json has them all.
_LOG_LINES = 12  # The end of a traceback fits in this many.
_STYLES = {"leak": "bold red", "failed": "bold magenta", "clean": "bold green", "bounded": "bold cyan"}

Program = Annotated[
    list[str],
    typer.Argument(metavar="FILE [ARGS]... | -- COMMAND...", help="A script, step case, source or command."),
]
Seconds = Annotated[
    str | None, typer.Option(metavar="DURATION", help="Stop the program after this long, and judge it.")
]
Try = Annotated[
    str | None,
    typer.Option("--try", metavar="PACKAGE[=V,V]", help="Also try other versions of this package."),
]
Flags = Annotated[str | None, typer.Option(metavar="TEXT", help="Further flags for the compiler or cmake.")]


def check(
    program: Program,
    seconds: Seconds = None,
    package: Try = None,
    flags: Flags = None,
    as_json: options.Json = False,
) -> None:
    """Judge one program in the active environment."""
    python = active_python()
    case = program_case(
        program, python, _parsed(forms.Seconds, "--seconds", seconds, "30, 90s or 5min") if seconds else None
    )
    case = with_flags(case, _parsed(forms.Flags, "--flags", flags, '"-lfoo -Iinclude"')) if flags else case
    given = {"--try": package, "--seconds": seconds, "--flags": flags}
    axes = versions_axis(package, describe_environment(python, is_active=True)) if package else {}
    say(redact(f"Watching {shlex.join(program)} with {python}"), "dim", err)
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("" if seconds else "Ctrl-C stops it")
    with Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=2
    ) as bar:
        bar.add_task("")
        run = check_case(case, python, axes, _command(program, given), _report)
    if as_json:
        sys.stdout.write(to_json(run))
    elif axes and run.results:
        print_run(run, out)
    else:
        for result in run.results:
            for line, style in _finding(result):
                say(line, style)
    if as_json or not axes:  # The table of several versions has them already.
        for warning in run_warnings(run):
            say(f"Advisory: {warning}", "yellow", err if as_json else out)
    if not run.complete:
        say("Stopped. To judge a program that does not end, add --seconds 30.", "yellow", err)
        raise typer.Exit(options.EXIT_INTERRUPTED)
    if not axes and (suspect := _suspect(run.results[0], python)):
        say(f"To try other versions of {suspect}:", console=err if as_json else out)
        say(f"  {_command(program, given | {'--try': suspect})}", "bold", err if as_json else out)
    raise typer.Exit(exit_code(run))


def _parsed(form: Any, option: str, text: str, example: str) -> Any:
    """Reads an option's value as the matrix file's key of that name is read."""
    try:
        return TypeAdapter(form).validate_python(text)
    except ValueError:
        raise UsageError(f"{option} cannot be {text!r}", f"Write it like {example}.") from None


def _command(program: Sequence[str], given: Mapping[str, str | None]) -> str:
    words = [word for option, value in given.items() if value for word in (option, value)]
    words += ["--"] * any(word.startswith("-") for word in program)
    return redact(shlex.join(["leakmatrix", "check", *words, *program]))


def _report(result: Result) -> None:
    if result.cell:
        say(f"{describe(result.cell)}: {result.status}", console=err)


def _suspect(result: Result, python: str) -> str | None:
    if not (leaks := [leak for leak in result.leaks if leak.package and not leak.symptom_of]):
        return None
    environment = describe_environment(python, is_active=True)
    return next(filter(None, (suspect_package(leak, environment) for leak in leaks)), None)


def _finding(result: Result) -> Iterator[tuple[str, str]]:
    """Yields the lines about a result, each with its style."""
    style = _STYLES.get(result.status, "bold yellow")
    if result.status in ("failed", "error"):
        yield from ((f"| {line}", "dim") for line in result.log.splitlines()[-_LOG_LINES:])
    causes = [leak for leak in result.leaks if not leak.symptom_of] if result.status == "leak" else []
    for leak in causes[:_MAX_LEAKS]:
        yield f"leak: {rate(leak)}", style
        facts = main_facts(leak) or [("Made by", leak.site or "an unknown site")]
        yield from ((f"  {label + ':':<13}{value}", "") for label, value in facts)
    yield (result.reason, "") if causes else (f"{result.status}: {result.reason}", style)
