"""Reads stored runs. Each is DIR/<run>/results.json, and DIR/latest links to the newest."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.results import FORMAT, Run

RESULTS = "results.json"
LATEST = "latest"

log = logging.getLogger(__name__)


def load_run(path: str | Path) -> Run:
    """Reads a run from its folder, its results.json, or an output folder (which gives the latest)."""
    file = find_run(Path(path))
    with reading(file):
        return Run.model_validate(read_run(file, file.read_bytes()))


def read_run(file: Path, content: bytes) -> dict[str, Any]:
    """Parses a results.json without validating it, and refuses a newer format."""
    data: dict[str, Any] = json.loads(content)
    if data["format"] > FORMAT:
        message = f"{file} has format {data['format']}, and this leakmatrix reads up to {FORMAT}"
        raise LeakmatrixError(message, "Upgrade leakmatrix.")
    return data


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Reports whatever goes wrong as damage to this file."""
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        detail = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise LeakmatrixError(f"{file} is damaged ({detail})", "Restore it, or delete its folder.") from None


def find_run(path: Path) -> Path:
    """Returns the results.json that a file, a run folder or an output folder stands for."""
    stored = [folder / RESULTS for folder in reversed(run_folders(path))]
    for file in (path, path / RESULTS, path / LATEST / RESULTS, *stored):
        if file.is_file():
            return file
    raise UsageError(f"There is no stored run in {path}", "Run `leakmatrix run` first, or pass --out.")


def run_folders(out: Path) -> list[Path]:
    """Returns the folders in an output folder that are named by a start time, oldest first."""
    return sorted(file.parent for file in out.glob(f"[0-9]*T[0-9]*/{RESULTS}"))


def load_runs(out: Path) -> list[Run]:
    """Returns every readable run in an output folder, oldest first. It warns of damaged ones."""
    runs = []
    for folder in run_folders(out):
        try:
            runs.append(load_run(folder))
        except LeakmatrixError as error:
            log.warning("Left out: %s", error)
    return runs
