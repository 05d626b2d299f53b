"""Removes old run folders, and leaves everything else in the output folder alone."""

import json
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.results import FORMAT
from leakmatrix.store.runs import LATEST, RESULTS, load_run, run_folders

_END = b"]}\n"

log = logging.getLogger(__name__)


def prune_runs(out: Path, keep: int) -> list[Path]:
    """Removes and returns all runs but the newest `keep`, that of `latest`, and any being written."""
    if keep < 1:
        raise UsageError(f"Cannot keep {keep} runs", "Give --keep a number from 1 up.")
    latest = (out / LATEST).resolve()
    runs = [folder for folder in run_folders(out) if _looks_whole(folder) or _is_removable(folder)]
    old = [folder for folder in runs[:-keep] if folder.resolve() != latest]
    return [folder for folder in old if _is_removable(folder) and _remove(folder)]


def _looks_whole(folder: Path) -> bool:
    """Reads only the two ends of results.json, since most runs are just counted."""
    start = json.dumps({"format": FORMAT, "id": folder.name}).removesuffix("}").encode()
    with suppress(OSError), (folder / RESULTS).open("rb") as file:
        is_ours = file.read(len(start)) == start and not folder.is_symlink()
        file.seek(-len(_END), os.SEEK_END)
        return is_ours and file.read() == _END
    return False


def _is_removable(folder: Path) -> bool:
    """Returns False for a link, a renamed copy, a damaged run and a run in a newer format."""
    try:
        return not folder.is_symlink() and load_run(folder).id == folder.name
    except LeakmatrixError:
        return False


def _remove(folder: Path) -> bool:
    try:
        with FileLock(folder / ".lock", blocking=False):
            shutil.rmtree(folder)
    except Timeout:
        return False
    except OSError as error:
        log.warning("Could not remove the old run %s: %s", folder, error)
        return False
    return True
