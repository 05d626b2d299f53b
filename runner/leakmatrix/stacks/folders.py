"""Lists the files in a user's folder, and makes self-contained copies of it."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from leakmatrix.model.errors import UsageError
from leakmatrix.stacks.cache import Cache, digest

_SKIPPED_NAMES = {".git", ".hg", ".tox", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"}
_SKIPPED_IF_PRESENT = ("pyvenv.cfg", "CACHEDIR.TAG", "latest/results.json", "conda-meta")
_IN_A_RUN = re.compile(r"(^|/)\d{8}T\d{6}\.\d+Z/")  # `walk` knows the runs' folder only once it has results.
_MAX_HASHED_BYTES = 16 << 20  # A larger file is data or a model, and its size and time stand for its content.


def walk(root: Path) -> Iterator[Path]:
    """Yields the folder's files and links, without version control, environments, caches and stored runs."""
    for folder, below, names in os.walk(root):
        here = Path(folder)
        links = [name for name in below if (here / name).is_symlink()]
        below[:] = sorted(
            name
            for name in set(below) - _SKIPPED_NAMES - set(links)
            if not any(os.path.exists(here / name / mark) for mark in _SKIPPED_IF_PRESENT)
        )
        paths = (here / name for name in sorted([*names, *links]))
        yield from (path for path in paths if path.is_symlink() or path.is_file())


def signature(root: Path) -> str:
    """Returns a digest that changes when any file in the folder does."""
    states = []
    for path in walk(root) if root.is_dir() else [root]:
        with suppress(OSError):
            status = path.stat()
            states.append((str(path.relative_to(root)), status.st_size, status.st_mtime_ns))
    return digest(root, states)


def source_files(root: Path) -> dict[str, Path]:
    """Returns what `walk` finds by relative path, without what a run writes."""

    def is_written(path: Path) -> bool:
        if _IN_A_RUN.search(str(path.relative_to(root))):
            return True
        return path.suffix == ".lock" and any(path.with_suffix(s).exists() for s in (".yaml", ".yml"))

    return {str(path.relative_to(root)): path for path in walk(root) if not is_written(path)}


def content_digest(files: Mapping[str, Path]) -> str:
    """Returns a digest that is the same for a copy of the files, wherever it lies."""
    states = []
    for name, path in files.items():
        with suppress(OSError):
            status = path.stat()
            is_small = status.st_size <= _MAX_HASHED_BYTES
            content = hashlib.sha256(path.read_bytes()).hexdigest() if is_small else status.st_mtime_ns
            states.append((name, status.st_size, content))
    return digest(states)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)


def copy_folder(root: Path, target: Path) -> None:
    """Copies what `walk` finds. Links stay links."""
    target.mkdir(parents=True, exist_ok=True)
    for path in walk(root):
        copy = target / path.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy, follow_symlinks=False)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists", "Remove it, or name another folder.")


def _leads_out(root: Path, path: Path) -> bool:
    if not path.is_symlink() or not path.exists():
        return False
    return path.readlink().is_absolute() or not path.resolve().is_relative_to(root)


def self_contained(cache: Cache, root: Path) -> Path:
    """Returns the folder, or a copy with links resolved if it has any that a container could not follow."""
    root = root.resolve()
    if not any(_leads_out(root, path) for path in walk(root)):
        return root

    def fill(folder: Path) -> None:
        copies: dict[Path, Path] = {}
        for path in walk(root):
            target, real = folder / path.relative_to(root), Path(os.path.realpath(path))
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink() and not _leads_out(root, path):
                target.symlink_to(path.readlink())
            elif real.is_dir():
                shutil.copytree(real, target, copy_function=link_or_copy, ignore_dangling_symlinks=True)
            else:
                link_or_copy(copies.get(real, real), target)
                copies[real] = target

    return cache.folder("copies", f"{root.name}-{signature(root)}", fill)
