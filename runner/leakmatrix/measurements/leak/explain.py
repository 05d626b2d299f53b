"""Says in a sentence what leaks, who did it, and how long that can go on."""

import re
from collections.abc import Sequence

from leakmatrix.measurements.leak.pool_findings import pool_sentence
from leakmatrix.model.resources import MEMORY
from leakmatrix.model.results import Leak
from leakmatrix.model.units import amount, duration, number

_DEEDS = {
    "module": ("loads", "unloads"),
    "fd": ("opens", "closes"),
    "thread": ("starts", "ends"),
    "mapped": ("maps", "unmaps"),
    **dict.fromkeys(("device", "pinned", "heap"), ("allocates", "frees")),
}


def _amount(leak: Leak) -> str:
    rate = leak.per_iteration
    if rate is None:
        return amount(leak.resource, leak.growth)
    if leak.resource not in MEMORY and rate < 0.9:
        return f"{amount(leak.resource, 1)} every {number(1 / rate)} iterations"
    return amount(leak.resource, rate)


def _period(leak: Leak) -> str:
    if leak.per_iteration is None:
        return " over the program's life"
    return "" if _amount(leak).endswith("iterations") else " an iteration"


def _cause(leak: Leak, symptoms: Sequence[Leak]) -> str:
    makes, undoes = _DEEDS.get(leak.resource, ("creates", "destroys"))
    what = _amount(leak) + _period(leak)
    if leak.pool:
        text = pool_sentence(leak, what)
    elif leak.stack and leak.site and leak.site != leak.python_line:
        library, _, function = leak.site.partition(": ")
        library, function = re.split(r"\.(so|cpython|abi3)", library)[0], function.partition(" > ")[0]
        where = f"under {leak.python_line}" if function[0] == "+" and leak.python_line else f"in {function}"
        text = f"{library} {makes} {what} {where}, which nothing {undoes}"
    else:
        text = f"It {makes} {what} that nothing {undoes}" + (f" ({leak.site})" if leak.site else "")
    if symptoms:
        *most, last = map(_amount, symptoms)
        costs = f"{', '.join(most)} and {last}" if most else last
        text += f"; that costs {costs}{_period(symptoms[-1])}"
    return text + "."


def explain(leaks: Sequence[Leak]) -> str:
    causes = [leak for leak in leaks if not leak.symptom_of]
    sentences = [_cause(cause, [s for s in leaks if s.symptom_of == cause.resource]) for cause in causes]
    if ends := [(leak.seconds_left, leak.resource) for leak in leaks if leak.seconds_left]:
        seconds, resource = min(ends)
        what = (
            "GPU memory runs"
            if resource == "device"
            else "file descriptors run"
            if resource == "fd"
            else "memory runs"
        )
        sentences.append(f"At this pace {what} out in {duration(seconds)}.")
    return " ".join(sentences)
