"""Explains an error of the YAML parser with its line and the likely mistake."""

import re

import yaml
from yaml.reader import Reader

QUOTE_IT = 'Put quotes around a value that starts with >, ! or *, or that holds braces or ": ": ">=9.14".'
STRAIGHT_QUOTES = "Replace the curly quotes with straight ones."
CURLY_QUOTES = "\u201c\u201d\u201e\u2018\u2019\u201a\u00ab\u00bb"

_MAX_LINE_SEARCHED = 500  # Some patterns below take quadratic time, and typed lines are shorter.
_COMMON_MISTAKES = (
    (r"^(<<<<<<<|=======|>>>>>>>)", "Finish the merge: this is a conflict marker."),
    (r"^ *```", "Remove the Markdown fence."),
    (f"[{CURLY_QUOTES}]", STRAIGHT_QUOTES),
    (r'"[^"\\]*\\', "Inside double quotes \\ starts an escape. Use / in a path, or single quotes."),
    (r"[\[,:-] *[>!*@`%]|\{(iterations|version)\}|^[^{\[:]*: [^{\[:]*: ", QUOTE_IT),
    (r"^ *[\w.-]+ *=", "Write key: value, not key = value."),
    (r"^[ -]*[\w.-]+:\S", "Put a space after the colon."),
    (r"^ *-[^\s-]", "Put a space after the dash."),
)


class LineError(Exception):
    """Refuses a line of the file. Its arguments are the line's number, what is wrong, and the remedy."""


def explain(error: yaml.YAMLError, text: str) -> tuple[int, str, str]:
    """Returns the line, what is wrong, and the remedy."""
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        control = Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        return line, "there is a control character here", "Remove it, and save the file as UTF-8."
    lines = text.rstrip("\n").split("\n")
    suspects = [error.problem_mark.line]
    if error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
        suspects.append(error.context_mark.line)  # An unclosed bracket or quote opens here.
    suspects = [min(number, len(lines) - 1) for number in suspects]
    message = f"this is not valid YAML: {error.problem}"
    for number in reversed(suspects):
        if re.match(r"[ -]*\t", lines[number]):
            return number + 1, "this line has a tab, which YAML does not allow here", "Use spaces."
        start = lines[number][:_MAX_LINE_SEARCHED]
        for pattern, remedy in _COMMON_MISTAKES:
            if re.search(pattern, start) and (number == suspects[-1] or _is_wrong(start)):
                return number + 1, message, remedy
    return suspects[-1] + 1, message, "Check the indentation, and that brackets and quotes are closed."


def _is_wrong(line: str) -> bool:
    """Returns whether the line is invalid by itself, rather than where an earlier mistake was noticed."""
    try:
        list(yaml.parse(line, yaml.BaseLoader))
    except yaml.YAMLError:
        return True
    return False
