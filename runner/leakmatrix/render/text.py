"""Makes users' text safe to show: what cannot be seen or encoded is spelled out instead."""

import re

# This matches control characters other than tab and newline; line separators; bidirectional overrides, which
# reorder the text around them; and the surrogates and non-characters that UTF-8 or XML forbid.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    r"""Returns the text with each unsafe character written as its escape, such as \x1b."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int) -> str:
    """Returns visible text on one line of at most `limit` characters."""
    line = " ".join(visible(text).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
