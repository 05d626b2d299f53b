"""The command line."""

import importlib
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from leakmatrix.cli.console import Messages, err, say
from leakmatrix.model.bundled import own_version
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.redact import redact

COMMANDS = (
    *("check", "run", "plan", "init", "doctor", "report"),
    *("compare", "recommend", "bisect", "history", "repro"),
    *("fetch", "build", "prune", "schema", "worker"),
)
"""Each command is the function of that name in the module of that name."""


def _show_version(wanted: bool) -> None:
    if wanted:
        print(own_version())
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Find which combinations of CUDA, cuDNN, TensorRT and VPI leak or slow down, and why."""


def main() -> None:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_root)
    # Only the command that was asked for is imported, because importing all of them is slow.
    for name in [name for name in COMMANDS if [name] == sys.argv[1:2]] or COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        app.command(name, context_settings=getattr(module, "CONTEXT", None))(getattr(module, name))
    logger = logging.getLogger("leakmatrix")
    logger.addHandler(Messages())
    logger.setLevel(logging.DEBUG if os.environ.get("LEAKMATRIX_DEBUG") else logging.INFO)
    logger.propagate = False
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="leakmatrix")
    except LeakmatrixError as error:
        say(redact(f"error: {error}"), "red", err)
        sys.exit(error.exit_code)
    except OSError as error:
        say(redact(f"error: {error}. Check the path, your rights to it, and the free space."), "red", err)
        sys.exit(LeakmatrixError.exit_code)
