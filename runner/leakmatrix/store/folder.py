"""Writes a run folder. Each job's file is final once written, so a run can be killed and resumed."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path

from filelock import FileLock, Timeout

from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.files import write_atomic
from leakmatrix.model.record import Record
from leakmatrix.model.results import FORMAT, Result, Run
from leakmatrix.model.samples import Samples
from leakmatrix.store.runs import LATEST, RESULTS, load_run

log = logging.getLogger(__name__)


class StoredJob(Record):
    """The content of jobs/<id>.json."""

    fingerprint: str
    """A digest of the job's inputs. A resumed run repeats a job whose fingerprint has changed."""
    result: Result
    samples: Samples | None = None


class Selection(Record):
    """The content of selection.json: the --case and --only that a resumed run keeps."""

    cases: list[str] = []
    only: dict[str, list[str]] = {}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.started = path, _start_time(path)
        self.before = _stored_run(path)
        """The run that was stored here before it was resumed, if that can still be read."""

    def selection(self) -> Selection:
        with suppress(OSError, ValueError):
            return Selection.model_validate_json((self.path / "selection.json").read_bytes())
        return Selection()

    def begin(self, run: Run, selection: Selection) -> None:
        write_atomic(self.path / "selection.json", selection.model_dump_json())
        self.write(run)
        draft = self.path.with_name(f".{self.path.name}.link")
        try:
            draft.unlink(missing_ok=True)
            draft.symlink_to(self.path.name)
            draft.replace(self.path.with_name(LATEST))
        except OSError as error:
            log.warning(
                "%s could not be pointed at this run: %s.", self.path.with_name(LATEST), error.strerror
            )

    def finished(self, job_id: str, fingerprint: str) -> Result | None:
        """Returns the job's stored result, unless the job did not finish or its inputs have changed."""
        with suppress(OSError, ValueError):
            stored = StoredJob.model_validate_json((self.path / "jobs" / f"{job_id}.json").read_bytes())
            if stored.fingerprint == fingerprint and stored.result.status not in ("error", "skipped"):
                return stored.result
        return None

    def add(self, job: StoredJob) -> None:
        (self.path / "jobs").mkdir(exist_ok=True)
        write_atomic(self.path / "jobs" / f"{job.result.id}.json", job.model_dump_json(exclude_defaults=True))

    def write(self, run: Run) -> None:
        write_atomic(self.path / RESULTS, to_json(run))


def to_json(run: Run) -> str:
    return json.dumps(run.model_dump(mode="json")) + "\n"


@contextmanager
def open_run_folder(out: Path, *, resume: bool) -> Iterator[RunFolder]:
    """Opens a new folder or, to resume, the newest one. The folder is locked while it is open."""
    folder = RunFolder((resume and _newest(out)) or _create(out))
    try:
        lock = FileLock(folder.path / ".lock", blocking=False).acquire()
    except Timeout:
        raise LeakmatrixError(
            f"The run in {folder.path} is still going", "Wait for it, or stop it."
        ) from None
    try:
        with lock:
            for draft in folder.path.rglob(".*.tmp"):  # A runner that was killed mid-write left these.
                draft.unlink()
            yield folder
    finally:
        if not (folder.path / RESULTS).exists():  # The run was refused before it began.
            with suppress(OSError):
                (folder.path / ".lock").unlink(missing_ok=True)
                folder.path.rmdir()


def _newest(out: Path) -> Path | None:
    """Returns the newest run folder. It may have no results.json, if its runner was killed early."""
    return max((path for path in out.glob("*") if _start_time(path) and path.is_dir()), default=None)


def _start_time(path: Path) -> str:
    with suppress(ValueError):
        return datetime.strptime(path.name, "%Y%m%dT%H%M%S.%f%z").isoformat(timespec="seconds")
    return ""


def _stored_run(path: Path) -> Run | None:
    if not (path / RESULTS).exists():
        return None
    try:
        return load_run(path)
    except LeakmatrixError:
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            if json.loads((path / RESULTS).read_bytes())["format"] > FORMAT:
                raise
    log.warning("%s is damaged, and is rebuilt from the jobs beside it.", path / RESULTS)
    return None


def _create(out: Path) -> Path:
    while True:
        now = datetime.now(timezone.utc)
        path = out / f"{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03d}Z"
        try:
            os.makedirs(path)
        except OSError as error:
            if path.is_dir():
                continue
            raise UsageError(f"{out} cannot hold runs: {error.strerror}", "Choose another --out.") from None
        return path
