"""Reads AXIS=V arguments."""

import re

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.errors import UsageError
from leakmatrix.model.versions import LATEST, is_floating
from leakmatrix.spec.axes import find_name
from leakmatrix.spec.spelling import decimal_comma
from leakmatrix.spec.syntax import CURLY_QUOTES

_NEXT_AXIS = re.compile(r"[,;\s]+(?=[^\W\d][\w.+-]*\s*[<>!=])")
_SELECTION = re.compile(r"(\w[\w.+-]*)\s*(?:=(?===)|==?|(?=[<>!]))\s*(\S.*)")


def parse_selector(texts: list[str] | None) -> dict[str, list[str]]:
    """Takes `cuda=12.4`, `cuda=12.4,cudnn=9.14`, `cuda=12.4,12.9` and `cudnn>=9.14`."""
    selector: dict[str, list[str]] = {}
    for text in texts or ():
        for part in _NEXT_AXIS.split(text.strip(f"{CURLY_QUOTES}, ")):
            found = _SELECTION.fullmatch(part)
            if not found:
                remedy = 'Write it like cuda=12.4, and a range in quotes: "cudnn>=9.14".'
                raise UsageError(f"{part!r} does not select a version", remedy)
            axis = find_name(found[1], catalogue()) or found[1]
            selector.setdefault(axis, []).extend(_versions(axis, found[2].strip(CURLY_QUOTES)))
    return selector


def _versions(axis: str, text: str) -> list[str]:
    if is_floating(text):
        return [text]
    words = [word.strip() for word in text.strip("[]").split(",")]
    if not all(words):
        raise UsageError(f"{axis}={text} has an empty version", "Remove the extra comma.")
    if release := decimal_comma(axis, words):
        raise UsageError(f"{axis}={text} is read as several versions", f"Did you mean {release}?")
    return [LATEST if word.lower() == LATEST else word for word in words]
