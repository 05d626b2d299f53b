"""Sends case folders, models and `path` components to workers, because hosts share no disk."""

import hashlib
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.units import size
from leakmatrix.plan.jobs import Job
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.folders import self_contained, walk

MAX_BYTES = 512 << 20
"""The scheduler keeps every folder in memory for the whole run, so one may be no larger than this."""

Files = Sequence[tuple[bytes, int, bytes]]
"""Each file's relative path, its mode, and its content or a link's target."""


@dataclass(frozen=True)
class FileSet:
    """Identifies a file or a folder by its content."""

    name: str
    """A digest of its files."""
    file: str
    """The file's name; empty for a folder."""


def relocate(job: Job, move: Callable[[Path], Path]) -> Job:
    """Returns the job with the path of each file or folder that it needs replaced by `move(path)`."""
    settings = job.case.settings
    if settings.onnx:  # its weights may lie beside it
        model = Path(settings.onnx).resolve()
        settings = settings.model_copy(update={"onnx": str(move(model.parent) / model.name)})
    sources = {
        axis: source.model_copy(update={"path": str(move(Path(source.path)))}) if source.path else source
        for axis, source in job.sources.items()
    }
    return replace(job, case=replace(job.case, root=move(job.case.root), settings=settings), sources=sources)


def pack(path: Path) -> tuple[FileSet, Files]:
    is_folder = path.is_dir()
    root = self_contained(Cache(), path) if is_folder else path.parent
    paths = list(walk(root)) if is_folder else [path]
    modes = {each: each.stat(follow_symlinks=not is_folder) for each in paths}
    if (total := sum(status.st_size for status in modes.values())) > MAX_BYTES:
        raise LeakmatrixError(
            f"{path} holds {size(total)}, and a job carries at most {size(MAX_BYTES)} in a folder or file",
            "Give a large component a `url`, and keep cases and models in small folders of their own.",
        )
    files = [
        (
            os.fsencode(each.relative_to(root)),
            status.st_mode,
            os.fsencode(each.readlink()) if stat.S_ISLNK(status.st_mode) else each.read_bytes(),
        )
        for each, status in modes.items()
    ]
    name = digest([(name, mode, hashlib.sha256(content).hexdigest()) for name, mode, content in files])
    return FileSet(name, "" if is_folder else path.name), files


def unpack(cache: Cache, file_set: FileSet, fetch: Callable[[], Files]) -> Path:
    """Returns the path of the files in this host's cache. It calls `fetch` only if they are not there yet."""

    def fill(folder: Path) -> None:
        for name, mode, content in fetch():
            target = folder / os.fsdecode(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                target.symlink_to(os.fsdecode(content))
            else:
                target.write_bytes(content)
                target.chmod(mode & 0o777)

    return cache.folder("copies", f"files-{file_set.name}", fill) / file_set.file
