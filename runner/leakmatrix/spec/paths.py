"""Finds the files that a matrix file names."""

import os
import shutil
import unicodedata
from pathlib import Path

from leakmatrix.model.suggestions import did_you_mean
from leakmatrix.spec.document import Document, Place


def existing_path(document: Document, place: Place, text: str) -> Path:
    """Finds a path relative to the matrix file. It may be spelled as on Windows or macOS."""
    spellings = [text, text.replace("\\", "/"), *(unicodedata.normalize(f, text) for f in ("NFC", "NFD"))]
    try:
        paths = [document.path.absolute().parent / Path(spelling).expanduser() for spelling in spellings]
        for path in paths:
            if path.exists():
                return path.parent.resolve() / path.name if path.name != ".." else path.resolve()
        siblings = [entry.name for entry in paths[0].parent.iterdir()] if paths[0].parent.is_dir() else []
    except (OSError, RuntimeError):
        siblings = []
    hint = did_you_mean(Path(text).name, siblings)
    remedy = hint if hint.endswith("?") else "Paths are relative to the matrix file."
    return document.fail(place, f"{text} does not exist", remedy)


def existing_python(document: Document, place: Place, text: str) -> Path:
    """Finds an environment's Python. The link is not followed, because a venv is known by its link."""
    is_bare_name = os.sep not in text and not os.path.exists(document.path.parent / text)
    path = existing_path(document, place, (is_bare_name and shutil.which(text)) or text)
    path = path / "bin/python" if path.is_dir() else path
    if not path.is_file() or not os.access(path, os.X_OK):
        remedy = "Name an environment's interpreter, such as .venv/bin/python."
        document.fail(place, f"{text} is not a Python", remedy)
    return path
