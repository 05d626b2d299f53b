"""Lists and removes the cache's entries. LEAKMATRIX_CACHE may name a folder that has other files too."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from leakmatrix.stacks.cache import KINDS, Cache

_TEMPORARY = r"\.[0-9a-f]{32}\.tmp"
_NOTE = re.compile(rf"[0-9a-f]{{16}}\.json|{_TEMPORARY}")
_PART_OF_ENTRY = re.compile(rf"content|download|lock|manifest\.json|{_TEMPORARY}")


def entries(cache: Cache) -> list[Path]:
    found = []
    for folder in (cache.root / kind for kind in KINDS):
        if not (folder / "CACHEDIR.TAG").exists():
            continue
        if folder.name == "uv":
            found.append(folder)
        elif folder.name == "notes":
            found += sorted(path for path in folder.iterdir() if _NOTE.fullmatch(path.name))
        else:
            found += sorted(filter(_is_entry, folder.iterdir()))
    return found


def _is_entry(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink() and all(map(_PART_OF_ENTRY.fullmatch, os.listdir(path)))


def disk_use(path: Path) -> int:
    return sum(file.lstat().st_blocks * 512 for file in [path, *path.rglob("*")])


def remove(entry: Path) -> None:
    """Removes the manifest first, so that a half-removed entry counts as absent."""
    if entry.is_file():
        entry.unlink()
        return
    (entry / "manifest.json").unlink(missing_ok=True)
    shutil.rmtree(entry)


def remove_empty_folders(cache: Cache) -> None:
    for folder in (cache.root / kind for kind in KINDS):
        with suppress(OSError):
            if os.listdir(folder) == ["CACHEDIR.TAG"]:
                shutil.rmtree(folder)
