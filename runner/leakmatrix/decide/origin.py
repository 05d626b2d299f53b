"""Says what a leak is and where it comes from, in the order that every report follows.

The object, its holder and the user's line come first, because they are what the user can change. The pool
and the package follow. Library internals and offsets are detail.
"""

from leakmatrix.model.rates import rate
from leakmatrix.model.results import Frame, Leak

Facts = list[tuple[str, str]]
"""Each fact is a label and a value. The values are users' text, which each report must escape."""


def user_lines(leak: Leak) -> list[str]:
    """Returns the user's lines that led to the allocation: the native one, then the Python one."""
    return [line for line in (leak.source_line, leak.python_line) if line]


def internal_site(leak: Leak) -> str | None:
    """Returns the allocation site, unless it only repeats the user's line."""
    return None if leak.site in user_lines(leak) else leak.site


def main_facts(leak: Leak) -> Facts:
    """Returns what is known about a leak in the user's terms."""
    return _known(
        ("Object", leak.object),
        ("Held by", leak.holder),
        ("Source line", leak.source_line),
        ("Python line", leak.python_line),
        ("Pool", leak.pool and leak.pool + (" (its idle blocks: fragmentation)" if leak.idle else "")),
        ("Package", leak.package),
    )


def internal_facts(leak: Leak) -> Facts:
    """Returns where in the libraries the allocation is made."""
    return _known(("Made by", internal_site(leak)), ("Through", leak.call))


def origin(leak: Leak) -> str:
    """Returns a phrase such as "torch.Tensor, held by app.history (list), allocated at app.py:9".

    The phrase is empty if the leak has no object, holder, line or pool.
    """
    lines = " under ".join(user_lines(leak))
    parts = (
        leak.object,
        leak.holder and f"held by {leak.holder}",
        lines and f"allocated at {lines}",
        leak.pool and f"in {'idle blocks of ' if leak.idle else ''}the {leak.pool} pool",
    )
    return ", ".join(filter(None, parts))


def rate_and_origin(leak: Leak) -> str:
    """Returns a leak on one line, which tells it from other leaks of the same resource."""
    return ": ".join(filter(None, (rate(leak), origin(leak))))


def frame_notes(frame: Frame) -> str:
    """Returns what follows a frame's function: " at infer.cpp:41 (mylib 1.2)", or an empty string."""
    return (f" at {frame.source}" if frame.source else "") + (f" ({frame.package})" if frame.package else "")


def _known(*facts: tuple[str, str | None]) -> Facts:
    return [(label, value) for label, value in facts if value]
