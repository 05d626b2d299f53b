"""Says what leaks, what holds it, which line of the user's code made it, and how long that can go on."""

import math
import re
from collections.abc import Sequence

from leakmatrix.catalogue.library_objects import made_by
from leakmatrix.measurements.leak.holders import held_by
from leakmatrix.measurements.leak.pool_findings import pool_sentence
from leakmatrix.model.pools import pool_title
from leakmatrix.model.rates import rate_value
from leakmatrix.model.resources import MEMORY, TABLE
from leakmatrix.model.results import Leak
from leakmatrix.model.units import amount, duration, number, size

_ABOUT_ONE = 0.15
"""A rate this close to one counts as one, since a stretch may begin and end inside an iteration."""
_MIN_WHOLE_RATE = 0.9
"""A handle that leaks less often than this is told as one in every so many iterations."""


def explain(leaks: Sequence[Leak]) -> str:
    """Returns a few sentences for each cause, which name its symptoms as its cost."""
    sentences, symptoms = [], [leak for leak in leaks if leak.symptom_of]
    for cause in (leak for leak in leaks if not leak.symptom_of):
        sentences.append(_finding(cause, [each for each in symptoms if each.symptom_of == cause.resource]))
        symptoms = [each for each in symptoms if each.symptom_of != cause.resource]
    if ends := [(leak.seconds_left, leak.resource) for leak in leaks if leak.seconds_left]:
        seconds, resource = min(ends)
        what = {"device": "GPU memory runs", "fd": "file descriptors run"}.get(resource, "memory runs")
        sentences.append(f"At this pace {what} out in {duration(seconds)}.")
    return " ".join(sentences)


def _finding(leak: Leak, symptoms: Sequence[Leak]) -> str:
    if leak.created_by and leak.destroyed is not None:
        return _library_object(leak, symptoms)
    cost = f"; that costs {_growth(symptoms)}" if symptoms else ""
    if leak.created_by:
        return (
            f"{_made(leak)} leaves something behind: {_allocation(leak)}{cost}. "
            "The samples do not show whether the object is destroyed."
        )
    if leak.pool and (leak.idle or not (leak.holder or leak.object)):
        return f"{pool_sentence(leak, _growth([leak]))}{cost}."
    if leak.holder or leak.object:
        return f"{_held(leak)}{cost}.{_detail(leak)}"
    if line := _line(leak):
        info = TABLE[leak.resource]
        code = (leak.python_line or "").partition(": ")[2] if not leak.source_line else ""
        subject = f"{line} (`{code}`)" if code else line
        return f"{subject} {info.takes} {_growth([leak])} that nothing {info.releases}{cost}.{_detail(leak)}"
    return f"{_allocation(leak)}{cost}."


def _library_object(leak: Leak, symptoms: Sequence[Leak]) -> str:
    leaks = [leak, *symptoms]
    is_one_each = _is_one(leak.objects_per_iteration) and not any(map(_is_rare, leaks))
    if leak.destroyed:
        kept = f"{_listing(leaks)} of each" if is_one_each else _growth(leaks)
        keeper = leak.package or _library(leak) or "the library"
        return (
            f"{_made(leak)} is destroyed, but {keeper} keeps {kept}. "
            f"The leak is in the library's {_short(leak.created_by)}, so try another version of it."
        )
    cost = f"each costs {_listing(leaks)}" if is_one_each else f"such objects cost {_growth(leaks)}"
    kind = made_by(leak.created_by or "")
    destroyer = kind.destroy[0] if kind and kind.destroy and "::" not in kind.destroy[0] else None
    remedy = f", and must be passed to {destroyer}" if destroyer else ""
    holder = f" It is kept by {_holder(leak).rstrip(',')}." if leak.holder else ""
    of_package = f" of {leak.package}" if leak.package else ""
    return (
        f"{_made(leak)} is never destroyed; {cost}.{holder} "
        f"It comes from {_short(leak.created_by)}{of_package}{remedy}."
    )


def _made(leak: Leak) -> str:
    subject = f"{_article(leak.object or '').capitalize()} {leak.object}"
    return f"{subject} made at {line}" if (line := _line(leak)) else f"{subject} that the program makes"


def _held(leak: Leak) -> str:
    """Returns a clause that says what the holder gains, and which line allocated that."""
    if leak.object and leak.per_iteration and leak.resource in MEMORY and _is_one(leak.objects_per_iteration):
        what = f"one {leak.object} with {size(leak.per_iteration)} of {MEMORY[leak.resource]} an iteration"
    else:
        what = _growth([leak]) + (f" in {leak.object} objects" if leak.object else "")
    where = f", allocated at {line}" if (line := _line(leak)) else ""
    subject = _holder(leak) if leak.holder else "The program"
    return (held_by(leak, what) or f"{subject} gains {what}") + where


def _holder(leak: Leak) -> str:
    if found := re.fullmatch(r"(\S+) \(([\w. ]+)\)", leak.holder or ""):
        return f"`{found[1]}`, {_article(found[2])} {found[2]},"
    return f"`{leak.holder}`"


def _allocation(leak: Leak) -> str:
    """Returns a clause that says which library allocates what, and in which function."""
    info, library = TABLE[leak.resource], _library(leak)
    if not library:
        text = f"It {info.takes} {_growth([leak])} that nothing {info.releases}"
        return text + (f" ({leak.site})" if leak.site and not leak.created_by else "")
    function = _short(_entry_point(leak) or leak.created_by)
    where = f" in {function}" if function else ""
    package = f" ({leak.package})" if leak.package else ""
    return f"{library} {info.takes} {_growth([leak])}{where}{package}, which nothing {info.releases}"


def _detail(leak: Leak) -> str:
    """Returns a sentence on the library that allocates for the user's line, after a space."""
    if leak.pool:
        return f" It lives in {pool_title(leak.pool)}."
    library, function = _library(leak), _entry_point(leak)
    is_users_own = any(
        frame.source == leak.source_line and (leak.site or "").startswith(frame.library + ":")
        for frame in leak.stack
        if frame.source
    )
    if not library or is_users_own:
        return ""
    inside = f"{function} of {library}" if function else library
    return (
        f" It is allocated by {leak.package}, in {inside}."
        if leak.package
        else f" It is allocated in {inside}."
    )


def _line(leak: Leak) -> str | None:
    return leak.source_line or (leak.python_line and leak.python_line.partition(": ")[0])


def _library(leak: Leak) -> str | None:
    """Returns the short name of the site's library, unless the site is a line of Python."""
    if not leak.stack or not leak.site or leak.site == leak.python_line:
        return None
    return re.split(r"\.(so|cpython|abi3)", leak.site.partition(": ")[0])[0]


def _entry_point(leak: Leak) -> str | None:
    function = (leak.site or "").partition(": ")[2].partition(" > ")[0]
    return None if function.startswith("+") else function


def _short(function: str | None) -> str:
    return (function or "").removeprefix("nvinfer1::").removesuffix("_INTERNAL")


def _article(name: str) -> str:
    return "an" if re.match(r"[aeioAEIO]|nv|nd", name) else "a"


def _is_one(rate: float | None) -> bool:
    return rate is not None and math.isclose(rate, 1, abs_tol=_ABOUT_ONE)


def _is_rare(leak: Leak) -> bool:
    return leak.resource not in MEMORY and 0 < (leak.per_iteration or 0) < _MIN_WHOLE_RATE


def _amount(leak: Leak) -> str:
    if _is_rare(leak):
        return f"{amount(leak.resource, 1)} every {number(1 / rate_value(leak))} iterations"
    return amount(leak.resource, rate_value(leak))


def _listing(leaks: Sequence[Leak]) -> str:
    *most, last = map(_amount, leaks)
    return f"{', '.join(most)} and {last}" if most else last


def _growth(leaks: Sequence[Leak]) -> str:
    """Returns the amounts with their period. Those that name a period of their own come first."""
    ordered = sorted(leaks, key=lambda leak: not _is_rare(leak))
    last = ordered[-1]
    if last.per_iteration is None:
        return _listing(ordered) + (" a second" if last.per_second else " over the program's life")
    return _listing(ordered) + ("" if _is_rare(last) else " an iteration")
