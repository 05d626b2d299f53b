"""Removes old run folders, and leaves everything else in the output folder alone."""

import logging
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.store.runs import LATEST, load_run, run_folders

log = logging.getLogger(__name__)


def prune_runs(out: Path, keep: int) -> list[Path]:
    """Removes and returns all runs but the newest `keep`, that of `latest`, and any being written."""
    if keep < 1:
        raise UsageError(f"Cannot keep {keep} runs", "Give --keep a number from 1 up.")
    latest = (out / LATEST).resolve()
    removable = [folder for folder in run_folders(out) if _is_removable(folder)]
    return [folder for folder in removable[:-keep] if folder.resolve() != latest and _remove(folder)]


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
