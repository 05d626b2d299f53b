"""Finds the name that a user probably meant."""

import difflib
import re
from collections.abc import Iterable


def fold(word: str) -> str:
    """What stays the same however a key or a name is typed."""
    return word.strip().lower().replace("-", "_")


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    folded = {fold(choice): choice for choice in choices}
    close = difflib.get_close_matches(fold(word[:200]), folded, n=1, cutoff=cutoff)
    return folded[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the likely intent, or else the choices."""
    choices = list(choices)
    if re.match(r"[\w-]+:\S", word):
        return "Put a space after the colon."
    if close := closest(word, choices):
        return f"Did you mean {close}?"
    more = ", ..." if len(choices) > 40 else "."
    return f"The choices are {', '.join(choices[:40])}{more}" if choices else "There is none to choose from."
