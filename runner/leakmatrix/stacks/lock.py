"""Reads and writes matrix.lock, which records what each request resolved to for later runs."""

import fcntl
import json
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.files import write_atomic
from leakmatrix.model.redact import without_credentials
from leakmatrix.stacks.cache import Cache

FORMAT = 1

# Another run holds the folder's lock for one write. After a second of tries, the file is written without it.
_LOCK_TRIES = 100
_LOCK_PAUSE_S = 0.01

Entries = dict[str, dict[str, Any]]
Section = Literal["wheels", "archives", "redist", "images", "apt", "environments"]

log = logging.getLogger(__name__)


_Word = Annotated[str, Field(pattern=r"^\w\S*$")]
"""Pins end up in requirement files and commands, so each must be one word that is not an option."""


class _Pinned(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Wheel(_Pinned):
    name: _Word
    version: _Word
    hashes: list[_Word]
    url: Annotated[str, Field(pattern=r"^\S+$")] | None = None
    source_hash: _Word | None = None


class _Image(_Pinned):
    id: _Word
    digest: _Word | None


class _Sections(_Pinned):
    wheels: dict[str, list[_Wheel]] = {}
    archives: dict[str, _Word] = {}
    redist: dict[str, tuple[str, _Word]] = {}
    images: dict[str, _Image] = {}
    apt: dict[str, list[_Word]] = {}
    environments: dict[str, dict[str, str]] = {}


def lock_path(matrix_file: Path) -> Path:
    return matrix_file.with_suffix(".lock")


def read_lock(path: Path, *, frozen: bool, upgrade: bool) -> Entries:
    if frozen and upgrade:
        raise UsageError("--frozen and --upgrade contradict each other", "Use one of them.")
    if not path.exists():
        if frozen:
            raise UsageError(f"--frozen needs {path}", "Write it with `leakmatrix fetch` or a plain run.")
        return {}
    try:
        data = json.loads(path.read_bytes())
        if data["format"] > FORMAT:
            message = f"{path} has format {data['format']}, and this leakmatrix reads up to {FORMAT}"
            raise UsageError(message, "Upgrade leakmatrix.")
        _Sections.model_validate(data["pins"])
        return {section: dict(entries) for section, entries in data["pins"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        if upgrade:
            return {}
        raise UsageError(f"{path} is damaged", "Restore it, or write it again with --upgrade.") from None


def write_lock(path: Path, learned: Entries) -> None:
    """Adds to the file, which keeps what other selections and other hosts have pinned."""
    try:
        with _folder_lock(path.parent):
            old = read_lock(path, frozen=False, upgrade=True)
            new = {section: old.get(section, {}) | learned.get(section, {}) for section in {*old, *learned}}
            if new != old or not path.exists():
                text = json.dumps({"format": FORMAT, "pins": new}, indent=1, sort_keys=True)
                write_atomic(path, text + "\n")
    except OSError as error:
        log.warning("%s was not written: %s.", path, error.strerror)


@contextmanager
def _folder_lock(folder: Path) -> Iterator[None]:
    """Keeps two runs that end together from dropping each other's pins."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        for _ in range(_LOCK_TRIES):
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(_LOCK_PAUSE_S)
        yield
    finally:
        os.close(descriptor)


class Pins:
    """Answers from the lock file where it can, and collects what had to be resolved."""

    def __init__(
        self,
        cache: Cache,
        entries: Entries,
        *,
        frozen: bool = False,
        upgrade: bool = False,
        offline: bool = False,
    ) -> None:
        self.frozen, self.upgrade, self.offline = frozen, upgrade, offline
        self.learned: Entries = {}
        self._cache = cache
        self._entries = {} if upgrade else entries
        self._locks: dict[str, threading.Lock] = {}

    def locked(self, section: Section, key: str) -> Any:
        """Returns the lock file's entry, or None. With --frozen there must be one."""
        key = without_credentials(key)
        found = self._entries.get(section, {}).get(key)
        if found is None and self.frozen:
            raise UsageError(f"The lock file does not pin {key}", "Run once without --frozen to add it.")
        return found

    def learn(self, section: Section, key: str, value: Any) -> None:
        self.learned.setdefault(section, {})[without_credentials(key)] = value

    def get(self, section: Section, keys: Sequence[str], resolve: Callable[[], Any]) -> Any:
        """Returns the pin for the first key, or resolves it. A frozen or offline run tries the other keys."""
        keys = [without_credentials(key) for key in (keys if self.frozen or self.offline else keys[:1])]
        with self._locks.setdefault(keys[0], threading.Lock()):
            known = self._entries.get(section, {}) | self.learned.get(section, {})
            found = next((known[key] for key in keys if key in known), None) or self.locked(section, keys[0])
            if found is None and self.offline:
                found = next(filter(None, map(self._cache.note, keys)), None)
                if found is None:
                    raise not_fetched(keys[0])
            if found is None:
                found = resolve()
            self._cache.remember(keys[0], found)
            self.learn(section, keys[0], found)
            return found


def not_fetched(what: str) -> LeakmatrixError:
    remedy = "Run `leakmatrix fetch` on a connected machine, and copy its cache here."
    return LeakmatrixError(f"{what} is not in the cache, and this run is offline", remedy)
