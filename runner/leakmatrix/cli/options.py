"""The options that mean the same on every command."""

from pathlib import Path
from typing import Annotated

import typer

from leakmatrix.model.backports import StrEnum


class EngineName(StrEnum):
    auto = "auto"
    docker = "docker"
    local = "local"


EXIT_INTERRUPTED = 130
"""Shells give this exit code to a program that SIGINT ended."""

MATRIX = Path("matrix.yaml")
REPORTS = Path("reports")

File = Annotated[Path, typer.Option("--file", "-f", help="The matrix file.")]
Engine = Annotated[EngineName, typer.Option("--engine", help="Where cells run.")]
Out = Annotated[Path, typer.Option("--out", help="The folder that holds the runs.")]
Cases = Annotated[
    list[str] | None, typer.Option("--case", metavar="NAME", help="Only this case; repeatable.")
]
Only = Annotated[
    list[str] | None, typer.Option("--only", metavar="AXIS=V", help="Only these versions; repeatable.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, to standard output.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use only what `fetch` put in the cache.")]
Frozen = Annotated[bool, typer.Option("--frozen", help="Use exactly what the lock file pins.")]
Upgrade = Annotated[
    bool, typer.Option("--upgrade", help="Resolve every version again, ignoring the lock file.")
]
