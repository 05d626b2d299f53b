"""Finds the files that a case needs. A bundle is sent to other people, so it must hold no others."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from leakmatrix.spec.matrix import Case
from leakmatrix.stacks.folders import walk
from leakmatrix.stacks.imports import imported_files

_MAX_FILES = 2000
"""A case that seems to need more files than this has probably pulled in a whole project."""
_MAX_BYTES_READ = 1 << 20
"""A source file that is larger than this is generated, so only its start is searched for names."""
_QUOTED = re.compile(r"""(?=["']([^"'\n\0]{1,200})["'])""")
_IMPORTED = re.compile(r"^[ \t]*(?:from|import) +(\w[\w., ]{0,400})", re.MULTILINE)
_CODE = {".py", ".sh", ".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hpp", ".cuh", ".cmake"}


def needed_files(case: Case, excluded: Collection[Path]) -> list[Path]:
    """Returns the case's source, and the files and packages beside it that its code names.

    Hidden files are left out.
    """
    folder = case.root / case.folder
    found: dict[Path, None] = {}
    waiting = [*imported_files(case, guess=False), *(folder / flag for flag in case.settings.flags)]
    while waiting and len(found) < _MAX_FILES:
        path = Path(os.path.normpath(waiting.pop(0)))
        if path in found or not os.path.isfile(path) or not path.is_relative_to(case.root):
            continue
        is_hidden = any(part.startswith(".") for part in path.relative_to(case.root).parts)
        if path != case.file and (is_hidden or path.resolve() in excluded):
            continue
        found[path] = None
        if path.suffix in _CODE:
            waiting += _mentioned(path, folder)
    return list(found)


def _mentioned(file: Path, folder: Path) -> list[Path]:
    with file.open(errors="replace", encoding="utf-8") as stream:
        text = stream.read(_MAX_BYTES_READ)
    paths = [place / word for word in _QUOTED.findall(text) for place in {folder, file.parent}]
    imported = ",".join(_IMPORTED.findall(text)) if file.suffix == ".py" else ""
    for name in re.findall(r"(?:^|,) *(\w{1,200})", imported):
        is_package = any((folder / name).glob("*.py"))
        paths += [folder / f"{name}.py", *(walk(folder / name) if is_package else ())]
    return paths
