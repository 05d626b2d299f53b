"""Finds the name that a user probably meant."""

import difflib
import re
from collections.abc import Iterable

_MIN_SIMILARITY = 0.6  # This is difflib's default, which accepts a mistake or two in a short word.
_MAX_WORD_LENGTH = 200  # No valid name is longer, and comparing takes quadratic time.
_MAX_CHOICES_SHOWN = 40  # This many fill about five lines.


def fold(word: str) -> str:
    """Normalises a key or a name, so that letter case, outer spaces and - for _ do not matter."""
    return word.strip().lower().replace("-", "_")


def closest(word: str, choices: Iterable[str], cutoff: float = _MIN_SIMILARITY) -> str | None:
    folded = {fold(choice): choice for choice in choices}
    close = difflib.get_close_matches(fold(word[:_MAX_WORD_LENGTH]), folded, n=1, cutoff=cutoff)
    return folded[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Returns a sentence that suggests what was probably meant, or else lists the choices."""
    choices = list(choices)
    if re.match(r"[\w-]+:\S", word):
        return "Put a space after the colon."
    if close := closest(word, choices):
        return f"Did you mean {close}?"
    more = ", ..." if len(choices) > _MAX_CHOICES_SHOWN else "."
    shown = ", ".join(choices[:_MAX_CHOICES_SHOWN])
    return f"The choices are {shown}{more}" if choices else "There is none to choose from."
