"""Lists what in the cache's folder is ours to remove. LEAKMATRIX_CACHE may name a folder with other files."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from leakmatrix.stacks.cache import KINDS, Cache

_DRAFT = r"\.[0-9a-f]{32}\.tmp"
_NOTE = re.compile(rf"[0-9a-f]{{16}}\.json|{_DRAFT}")
_PART_OF_ENTRY = re.compile(rf"content|download|lock|manifest\.json|{_DRAFT}")


def entries(cache: Cache) -> list[Path]:
    found = []
    for shelf in (cache.root / kind for kind in KINDS):
        if not (shelf / "CACHEDIR.TAG").exists():
            continue
        if shelf.name == "uv":
            found.append(shelf)
        elif shelf.name == "notes":
            found += sorted(path for path in shelf.iterdir() if _NOTE.fullmatch(path.name))
        else:
            found += sorted(filter(_is_entry, shelf.iterdir()))
    return found


def _is_entry(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink() and all(map(_PART_OF_ENTRY.fullmatch, os.listdir(path)))


def disk_use(path: Path) -> int:
    return sum(file.lstat().st_blocks * 512 for file in [path, *path.rglob("*")])


def remove(entry: Path) -> None:
    """The manifest goes first, so that half an entry counts as absent."""
    if entry.is_file():
        entry.unlink()
        return
    (entry / "manifest.json").unlink(missing_ok=True)
    shutil.rmtree(entry)


def remove_empty_shelves(cache: Cache) -> None:
    for shelf in (cache.root / kind for kind in KINDS):
        with suppress(OSError):
            if os.listdir(shelf) == ["CACHEDIR.TAG"]:
                shutil.rmtree(shelf)
