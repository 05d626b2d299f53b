"""Reads the text of a matrix file."""

import json
import re
from contextlib import suppress
from pathlib import Path

from leakmatrix.model.errors import UsageError

MAX_BYTES = 1 << 20
"""A larger file is unlikely to be a matrix, and would take seconds to refuse."""

# Text that is copied from a web page or a chat picks up unusual spaces and invisible marks.
_PASTED = str.maketrans(
    dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\ufeff\u00ad\u200b\u200e\u200f\u202a\u202c\u2060")
)


def read_text(path: Path) -> str:
    """Returns the text with plain spaces and line feeds."""
    data = _read_bytes(path)
    detected = json.detect_encoding(data)  # YAML tells UTF-8, UTF-16 and UTF-32 apart as JSON does.
    for encoding in (detected, "cp1252") if detected == "utf-8" else (detected,):
        with suppress(UnicodeError):
            text = data.decode(encoding).translate(_PASTED).rstrip("\0\x1a")
            return re.sub("\r\r?\n|[\r\x85\u2028\u2029]", "\n", text)
    raise UsageError(f"{path} is not text in UTF-8 or UTF-16", "Save it as UTF-8.")


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        others = [other for suffix in (".yaml", ".yml") if (other := path.with_suffix(suffix)).is_file()]
        remedy = (
            f"Did you mean -f {others[0]}?" if others else "Start one with `leakmatrix init`, or pass -f."
        )
        raise UsageError(f"{path} does not exist", remedy) from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}", "Pass a matrix file with -f.") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of 1 MiB", "Split the matrix into several files.")
    return data
