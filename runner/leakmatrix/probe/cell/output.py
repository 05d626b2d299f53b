"""A case's output: its start, its end, and the lines anywhere in it that report an error."""

import re
from typing import List, Sequence

HEAD, TAIL = 8 << 10, 24 << 10
_MAX_LINE_LENGTH = 1000
_MAX_ERRORS = 5

_HINTS = (b"rror", b"ERROR", b"[E]", b"[F]", b"FATAL", b"_STATUS_", b"Traceback", b"Exception", b"terminate")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ERROR = re.compile(
    r"\bcudaError(?!NotReady)[A-Z]\w+"
    r"|\b(CUDA|VPI|NVRTC)_ERROR_(?!NOT_READY)\w+"
    r"|\bCU(DNN|BLAS)_STATUS_(?!SUCCESS)\w+"
    r"|\[(E|F|ERROR|FATAL|[Ee]rror) *\]"
    r"|^[\W\dTZ]*(ERROR|FATAL)\b"
    r"|(^|: )(\w+ )?[Ee]rror: (?![-\d.])"
    r"|\b(CUDA|Cuda|cuDNN|TensorRT|VPI) [Ee]rror\b"
    r"|^Traceback \(most recent|^Exception (ignored|in thread)|^terminate called"
)
# Words that say that there was no error, or that give the error of a computation. They are taken out first.
_HARMLESS = re.compile(
    r"\b(no|max|mean) (\w+ )?error\b"
    r"|\berror( summary| count| code)?[:=]? *(no error|none|0|(cuda_?)?success)\b(?![.\w])"
    r"|\berror[:=]? *(\d*\.\d+(e[-+]?\d+)?%?|\d+(e-\d+|%))$",
    re.IGNORECASE,
)


class Output:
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
        self._scan(lines)

    def _scan(self, lines: bytes) -> None:
        hints = [hint for hint in _HINTS if hint in lines]
        if len(self.errors) >= _MAX_ERRORS or not hints:
            return
        for raw in dict.fromkeys(lines.split(b"\n")):  # a flood repeats itself
            if not any(hint in raw for hint in hints):
                continue
            line = _COLOUR.sub("", raw[:_MAX_LINE_LENGTH].decode("utf-8", "replace")).strip()
            wanted = len(self.errors) < _MAX_ERRORS and _ERROR.search(_HARMLESS.sub("-", line))
            if wanted and not any(pattern.search(line) for pattern in self._allowed):
                self.errors.append(line)

    def finish(self) -> str:
        self._scan(self._open_line)
        dropped = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode("utf-8", "replace")
