"""Collects a case's output. It keeps the start, the end, and the lines anywhere that report an error."""

import re
from typing import List, Sequence

from .error_lines import HINTS, MAX_TEXT, reports_error

HEAD, TAIL = 8 << 10, 24 << 10  # enough for a program's banner, and for a long traceback
_MAX_LINE_LENGTH = 16 << 10  # a JSON record may give its level only after a long message
_MAX_ERRORS = 5  # the first error is the cause, and later ones mostly follow from it

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def last_line(log: str) -> str:
    return next((line.strip()[:300] for line in reversed(log.splitlines()) if line.strip()), "")


class Output:
    """`allowed` holds regular expressions for lines that must not count as errors."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self.size = 0
        self.errors: List[str] = []
        self._allowed = [re.compile(pattern) for pattern in allowed]
        self._head = self._tail = self._open_line = b""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        room = HEAD - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-TAIL:]
        lines, _, rest = (self._open_line + chunk.replace(b"\r", b"\n")).rpartition(b"\n")
        self._open_line = rest[:_MAX_LINE_LENGTH]
        self._find_errors(lines)

    def _find_errors(self, lines: bytes) -> None:
        hints = [hint for hint in HINTS if hint in lines]
        if not hints:
            return
        for raw in dict.fromkeys(lines.split(b"\n")):  # a line that is repeated is read only once
            if len(self.errors) >= _MAX_ERRORS:
                return
            if not any(hint in raw for hint in hints):
                continue
            line = _COLOUR.sub("", raw[:_MAX_LINE_LENGTH].decode("utf-8", "replace")).strip()
            if reports_error(line) and not any(pattern.search(line) for pattern in self._allowed):
                self.errors.append(line[:MAX_TEXT])

    def finish(self) -> str:
        """Returns the log, with a note in place of its middle if it was too long to keep."""
        self._find_errors(self._open_line)
        dropped = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode("utf-8", "replace")
