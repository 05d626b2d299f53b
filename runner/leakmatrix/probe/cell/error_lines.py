"""Decides whether one line of a case's output reports an error.

A line that has a log level is decided by that level. Any other line is decided by its words.
"""

import re
from typing import Dict, Iterable, Match, Optional, Pattern

MAX_TEXT = 1000  # a level, or the words of an error, stand near the start of a plain line

# Every line that the tables below can call an error holds one of these, so no other line needs to be read.
HINTS = (
    *(b"rror", b"ERR", b"FATAL", b"fatal", b"CRITICAL", b"critical", b"_STATUS_", b"failure"),
    *(b"[E", b"[F", b": E ", b": F ", b"E0", b"E1", b"E2", b"F0", b"F1", b"F2"),
    *(b"Traceback", b"Exception", b"terminate", b"Segmentation", b"Aborted", b"Illegal", b"exception"),
    *(b"&&&& FAILED", b" BUG]"),
)

_ERROR_LEVELS = {"E", "F", "ERR", "ERROR", "CRITICAL", "FATAL", "BUG"}
_PARTS = {
    "LETTER": r"(?P<level>[VDIWEF])",
    "LEVEL": r"(?P<level>ERROR|ERR|CRITICAL|FATAL|WARNING|WARN|NOTICE|SUCCESS|INFO|DEBUG|VERBOSE|TRACE)",
    "CLOCK": r"\d:\d\d:\d\d",
    # One field of a line's header: a number or a symbol, or a name that a delimiter ends.
    "FIELD": r"\s+(?=[^A-Za-z\s]|\S+\s+[-|]|\S+[\]:]\s)\S+",
}


def _compile(patterns: Dict[str, str]) -> Dict[str, Pattern[str]]:
    part = re.compile("<({})>".format("|".join(_PARTS)))
    return {
        name: re.compile(part.sub(lambda found: _PARTS[found.group(1)], p)) for name, p in patterns.items()
    }


# A record's level is a field, and may follow its message.
_RECORD_FORMATS = _compile(
    {
        "JSON lines: structlog, python-json-logger and loguru": (
            r"""^\{(?=.*["'](?:message|msg|event)["']:).*?"""
            r"""["'](?:level|levelname|severity|log\.level)["']: *"""
            r"""(?:\{[^{}]*"name": *)?["'](?i:<LEVEL>)["']"""
        ),
        "key=value pairs: structlog and logfmt": r"""^(?=\w+=)(?:.*?\s)??level=["']?(?i:<LEVEL>)\b""",
    }
)
# In these, the level comes before the message. If several match, the first level in the line counts.
_TEXT_FORMATS = _compile(
    {
        "Python's logging by default, also after a progress bar": r"<LEVEL>:[\w.]+:",
        "Python's logging with dashes": r" - <LEVEL> +- ",
        "a level after the time: Python's logging, loguru and GStreamer": (
            r"^.{0,32}?<CLOCK>\S*?(?:<FIELD>){0,10}?(?:\s+\S+?)??(?:\s+|[|:-])<LEVEL>(?![\w.])"
        ),
        "a level first: uvicorn, DeepStream and Torch-TensorRT": (
            r"^(?:\[[^\]]*\]|[^\w\[]|[\dTZ])*(?:INTERNAL[ _])?<LEVEL>(?![\w.])"
        ),
        "a level in brackets: spdlog, gunicorn, structlog and OpenCV": r"\[ *(?i:<LEVEL>) *(?::[\d@.]+)?\]",
        "TensorRT up to 8.0": r"\[TensorRT\] (?:INTERNAL[ _])?(?i:<LEVEL>):",
        "TensorRT from 8.2, and its samples": r"(?:^|(?<=[\]\s])|(?=\[.\] \[TRT\]))\[<LETTER>\](?!\S)",
        "TensorRT through Polygraphy, at its most verbose": r"^\[(?P<level>X)\] ",
        "TensorRT's internal errors, through onnx-tensorrt": r"<CLOCK> +(?P<level>BUG)\]",
        "onnxruntime": r"\[<LETTER>:onnxruntime:",
        "glog and absl": r"(?<![A-Za-z\d])<LETTER>(?:\d{4}){1,2} \d<CLOCK>",
        "PyTorch's c10, and Tornado": r"\[<LETTER> (?:\S+:\d+\]|[\d -]*<CLOCK>)",
        "TensorFlow": r"<CLOCK>\.\d+: <LETTER> ",
        "GLib": r"(?:\): |^\*\* )(?:[\w-]+-)?<LEVEL> \*\*:",
        # NCCL has no level above WARN, so its warnings are decided by their words.
        "NCCL": r" NCCL (?P<level>INFO|TRACE) ",
        "warnings of Python and of compilers": r"(?:^|: )\w*(?P<level>[Ww]arning): ",
    }
)
_ERROR_WORDS = re.compile(
    "|".join(
        [
            r"\bcudaError(?!NotReady)[A-Z]\w+",
            r"\b(CUDA|VPI|NVRTC)_ERROR_(?!NOT_READY)\w+",
            r"\bCU(DNN|BLAS)_STATUS_(?!SUCCESS)\w+",
            r"\b(CUDA|Cuda|cuDNN|TensorRT|VPI|NCCL) [Ee]rror\b",
            # TensorRT's errors before 8.0 and from it, where the user's logger prints no level; and trtexec.
            r" \(\d+\) - \w+ Error in \w+: ",
            r"\bError Code [1-9]\d?: [A-Z]",
            r"^&&&& FAILED ",
            r"\bNCCL WARN (Cuda failure|.*\b[Ee]rror\b)",
            r"(^|: )(\w+ )?[Ee]rror: ",
            r"^Traceback \(most recent|^Exception (ignored|in thread)|^Fatal Python error|^terminate called",
            # A shell says this when a signal ends one of its commands, as in a pipe.
            r"(^|: +\d+ )(Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)"
            r"($| +\(core dumped\)|  )",
        ]
    )
)
# These say that there was no error, or give the error of a computation. They are taken out of a line first.
_HARMLESS_WORDS = re.compile(
    "|".join(
        [
            r"\b(no|max|mean) (\w+ )?error\b",
            r"\berror( summary| count| code)?([:=] *(no error|none|(cuda_?)?success)\b"
            r"|[:=]? *0( errors\b|$| ?[,;(]))",
            r"\berror( rate| count|s)?:?=? *-?\d*\.\d+(e[-+]?\d+)?%?$",
            r"\berror[:=]? *\d+(e-\d+|%)$",
            r"\berror (rate|checking|checks|handling|handler)"
            r"(:| *=| \d| (is|are|on|off|enabled|disabled)\b)(?!.*fail)",
            r"(?-i:\b[Ee]rror): (-?\d*\.\d+(?![.\d])|\d+(e-\d+|%|,.*|( \w+)?$)"
            r"|(\w+\.)?\w*[(\[]+ *-?(\d*\.\d|\d+\.|0\b))",
            r"\b(absolute|relative|rms|squared?|test|train|training|validation) error: ([-\d.]|nan\b|inf\b)",
        ]
    ),
    re.IGNORECASE,
)
_CELL = r"[A-Z#%(][\w%()/.]*(?: [A-Z#%(][\w%()/.]*)*"
_HARMLESS_LINES = re.compile(
    "|".join(
        [
            rf"^\|? *{_CELL}(?:(?: *[|\t] *|  +){_CELL}){{2,}} *\|?$",  # a table's header
            r"Unable to register \w+ factory: .* already been registered",  # TensorFlow's import
        ]
    )
)
# A context that was destroyed too early is a finding, even if the library that trips over it only warns.
_ERRORS_AT_ANY_LEVEL = re.compile(r"^\[WARN *\].*\bcudaError(ContextIsDestroyed|InvalidResourceHandle)")


def _first_level(formats: Iterable[Pattern[str]], line: str) -> Optional[Match[str]]:
    found = filter(None, (pattern.search(line) for pattern in formats))
    return min(found, key=lambda match: match.start("level"), default=None)


def reports_error(line: str) -> bool:
    """The line has no colour codes, and no white space around it."""
    record = _first_level(_RECORD_FORMATS.values(), line)
    if record:
        return record.group("level").upper() in _ERROR_LEVELS
    if _HARMLESS_LINES.search(line[:MAX_TEXT]):
        return False
    text = _HARMLESS_WORDS.sub("-", line[:MAX_TEXT])
    level = _first_level(_TEXT_FORMATS.values(), text)
    if not level:
        return bool(_ERROR_WORDS.search(text))
    # A level speaks only for what follows it: "CUDA error: out of memory [info] ..." is still an error.
    return level.group("level").upper() in _ERROR_LEVELS or bool(
        _ERROR_WORDS.search(text, 0, level.start("level")) or _ERRORS_AT_ANY_LEVEL.search(text)
    )
