"""Caches components in folders that are filled once, checked before use, and shared between runs."""

import errno
import fcntl
import hashlib
import json
import logging
import os
import re
import shutil
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.files import write_atomic

KINDS = ("wheels", "archives", "copies", "probe", "symbols", "notes", "uv", "python")
"""The folders in the cache that leakmatrix owns and may remove."""

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"  # It tells backups and `walk` to skip the folder.
_MAX_NAME_LENGTH = 200  # A file name may have 255 bytes. The end of a name is kept, as it holds the digest.
_LARGE_FILE_BYTES = 1 << 20  # A smaller file is hashed about as fast as a note is read.

log = logging.getLogger(__name__)


def digest(*parts: Any) -> str:
    """Returns a short hash of a value that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _sha256(path: Path) -> str:
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_LARGE_FILE_BYTES):
            hasher.update(chunk)
    return hasher.hexdigest()


class Cache:
    def __init__(self, root: Path | None = None) -> None:
        chosen = root or os.environ.get("LEAKMATRIX_CACHE") or platformdirs.user_cache_dir("leakmatrix")
        self.root = Path(chosen).expanduser().resolve()
        self._checked: set[Path] = set()
        self._locks: dict[Path, threading.Lock] = {}

    def kind_folder(self, kind: str) -> Path:
        """Returns the folder that holds the entries of one of the KINDS, and creates it if needed."""
        tag = self.root / kind / "CACHEDIR.TAG"
        if not tag.exists():
            tag.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(tag, _TAG)
        return tag.parent

    def folder(self, kind: str, name: str, fill: Callable[[Path], None]) -> Path:
        """Returns the entry's folder. `fill` writes it if it is absent or damaged."""
        entry = self.root / kind / re.sub(r"[^\w.+-]|^\.*$", "_", name, flags=re.ASCII)[-_MAX_NAME_LENGTH:]
        content = entry / "content"
        with self._locks.setdefault(entry, threading.Lock()):
            if entry not in self._checked:
                with self._reporting_full_disk(name):
                    self.kind_folder(kind)
                    entry.mkdir(exist_ok=True)
                    with FileLock(entry / "lock"):
                        if not _is_intact(entry):
                            _refill(entry, fill)
                self._checked.add(entry)
        return content

    @contextmanager
    def _reporting_full_disk(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in DISK_FULL:
                raise
            remedy = "Free space, with `leakmatrix prune` too, or set LEAKMATRIX_CACHE to a larger disk."
            raise LeakmatrixError(f"The cache's disk is too full for {name}", remedy) from None

    def note(self, key: str) -> Any:
        """Returns what `remember` stored under the key, or None."""
        with suppress(OSError, ValueError):
            return json.loads((self.root / "notes" / f"{digest(key)}.json").read_bytes())
        return None

    def remember(self, key: str, value: Any) -> None:
        if self.note(key) != value:
            with self._reporting_full_disk("a note"):
                write_atomic(self.kind_folder("notes") / f"{digest(key)}.json", json.dumps(value))

    def file_hash(self, path: Path) -> str:
        """Returns a file's sha256. A large file is read again only when it has changed."""
        status = path.stat()
        key = f"{path.absolute()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        is_large = status.st_size >= _LARGE_FILE_BYTES
        if not (sha256 := is_large and self.note(key)):
            sha256 = _sha256(path)
            if is_large:
                self.remember(key, sha256)
        return str(sha256)

    @contextmanager
    def in_use(self, *, alone: bool = False) -> Iterator[None]:
        """Locks the cache. Runs share the lock, and `prune` holds it alone."""
        self.root.mkdir(parents=True, exist_ok=True)
        folder = os.open(self.root, os.O_RDONLY)
        try:
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            except BlockingIOError:
                raise LeakmatrixError("A run is using the cache", "Try again when it has ended.") from None
            yield
        finally:
            os.close(folder)


def _checksum(file: Path) -> int:
    value = 0
    with file.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            value = zlib.crc32(chunk, value)
    return value


def _state(file: Path) -> list[int] | None:
    """Returns a file's size, time and checksum. A link has none, and only has to exist."""
    return None if file.is_symlink() else [file.stat().st_size, file.stat().st_mtime_ns, _checksum(file)]


def _refill(entry: Path, fill: Callable[[Path], None]) -> None:
    """The manifest is written last, so a fill that is cut off leaves an entry that counts as absent."""
    content = entry / "content"
    (entry / "manifest.json").unlink(missing_ok=True)
    shutil.rmtree(content, ignore_errors=True)
    content.mkdir()
    try:
        fill(content)
        files = (file for file in content.rglob("*") if file.is_symlink() or file.is_file())
        manifest = {str(file.relative_to(content)): _state(file) for file in files}
        write_atomic(entry / "manifest.json", json.dumps(manifest))
    except BaseException:
        shutil.rmtree(content, ignore_errors=True)
        raise


def _is_intact(entry: Path) -> bool:
    """Compares an entry with its manifest. It reads only the files whose time has changed."""
    if not (entry / "manifest.json").exists() or not (entry / "content").is_dir():
        return False
    try:
        manifest = json.loads((entry / "manifest.json").read_bytes())
        touched = False
        for name, state in manifest.items():
            status = os.lstat(f"{entry}/content/{name}")
            if state is None:
                continue
            size, modified, checksum = state
            if status.st_size == size and status.st_mtime_ns == modified:
                continue
            if status.st_size != size or _checksum(entry / "content" / name) != checksum:
                raise ValueError(name)
            manifest[name][1], touched = status.st_mtime_ns, True
        if touched:
            with suppress(OSError):  # If this fails, the next run only reads the files again.
                write_atomic(entry / "manifest.json", json.dumps(manifest))
    except (OSError, ValueError, TypeError, AttributeError):
        log.warning("%s in the cache is damaged, and is fetched again.", entry.name)
        return False
    return True
