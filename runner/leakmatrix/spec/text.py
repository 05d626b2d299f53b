"""Decodes a matrix file as editors really save it."""

import codecs
import re
from pathlib import Path

from leakmatrix.model.errors import UsageError

MAX_BYTES = 1 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What text picks up when it is copied from a web page or a chat.
_PASTED = str.maketrans(
    dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\ufeff\u00ad\u200b\u200e\u200f\u202a\u202c\u2060")
)


def read_text(path: Path) -> str:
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
    try:
        text = _decode(data)
    except UnicodeError:
        raise UsageError(f"{path} is not text in UTF-8 or UTF-16", "Save it as UTF-8.") from None
    return re.sub("\r\r?\n|[\r\x85\u2028\u2029]", "\n", text.translate(_PASTED).rstrip("\0\x1a"))


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if b"\0" in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("cp1252")
