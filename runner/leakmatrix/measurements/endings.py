"""Says whether a process ended well, and why it ran out of memory if it did."""

import re
import signal
from collections.abc import Sequence
from typing import Literal

from leakmatrix.model.results import Leak, OutOfMemory, Status
from leakmatrix.model.samples import Ending, FailedAllocation
from leakmatrix.model.units import duration, size

NOT_APPLICABLE = 77
"""The exit status by which a case says that it cannot apply here, as in Automake and CTest."""

_REFUSAL = "leakmatrix cannot run this case: "
"""The step driver begins its last line so when a case has a form that it cannot drive."""
_USABLE_SHARE, _DRIVER_RESERVE = 0.9, 64 << 20
"""The driver keeps some free memory back, so a request that nearly fits is no sign of fragmentation."""
_QUOTED = 300
"""A reason quotes this many characters of a line. The log has the rest."""
_SHELL_SIGNALS = 128
_SIGNAL_NAMES = {member.value: member.name for member in signal.Signals}
_LINES_BEFORE_EXIT = 3
"""A loader's complaint further up, such as TensorFlow's warnings, is not why the process ended."""
_CANNOT_LOAD = re.compile(
    r"(?P<name>[\w.+-]+\.so[\w.]*)[:,]? (cannot open shared object file|failed to map segment"
    r"|wrong ELF class|invalid ELF header|file too short|version `[\w.]+' not found)"
    r"|(?i:unable to|could not|failed to) (open|load|dlopen)( dynamic| the)?( library)?:? '?(\S*/)?"
    r"(?P<opened>lib[\w+-]+\.so(\.\d+)*)"
)


def last_line(ending: Ending) -> str:
    return next((line.strip()[:_QUOTED] for line in reversed(ending.log.splitlines()) if line.strip()), "")


def not_measurable(ending: Ending) -> tuple[Status, str] | None:
    """Returns a status and a reason if the process ended in a way that says nothing about its stack."""
    if ending.code == NOT_APPLICABLE:
        return "skipped", last_line(ending) or "The case says that it does not apply here."
    if ending.code and last_line(ending).startswith(_REFUSAL):
        return "error", last_line(ending).removeprefix(_REFUSAL)
    if not failure(ending) or ending.stopped in ("memory", "processes"):  # At a limit, loading fails too.
        return None
    lines = [*ending.errors, *ending.log.splitlines()[-_LINES_BEFORE_EXIT:]]
    if found := next(filter(None, map(_CANNOT_LOAD.search, lines)), None):
        remedy = "Add what holds it to the case's `needs`, `uses` or `packages`, or to the base image."
        return "error", f"The library {found['name'] or found['opened']} could not be loaded. {remedy}"
    return None


def failure(ending: Ending, *, looped: bool = False) -> str | None:
    """Returns what went wrong, if anything. `looped` says that the probe saw the loop through."""
    limit, when = ending.limit or 0, " during or after teardown" if looped else ""
    stops = {
        "timeout": f"It hung{when}: stopped at its timeout of {duration(limit)}.",
        "memory": f"It was killed for using too much memory{when} (the limit is {size(limit)}).",
        "processes": f"It kept forking processes or threads{when}, and was stopped.",
        "output": f"It printed more output than the limit of {size(limit)}, and was stopped.",
    }
    if ending.stopped in stops:
        return stops[ending.stopped]
    if ending.problem:
        return ending.problem
    code = 0 if ending.stopped else ending.code or 0
    if name := _SIGNAL_NAMES.get(-code if code < 0 else code - _SHELL_SIGNALS):
        return f"It crashed{when} with {name}" + (f": {ending.errors[0][:_QUOTED]}" if ending.errors else ".")
    if crash := ending.crash:
        name = _SIGNAL_NAMES.get(crash.signal, "a signal")
        return f"{crash.program or 'One of its processes'} crashed with {name}."
    if code:
        is_traceback = any(line.startswith("Traceback") for line in ending.errors)
        said = last_line(ending) if is_traceback or not ending.errors else ending.errors[-1][:_QUOTED]
        return f"It exited{when} with status {code}" + (f": {said}" if said else ".")
    if ending.cut_short:
        return "It exited before its loop had ended."
    if ending.errors:
        return f"It logged an error: {ending.errors[0][:_QUOTED]}"
    return None


def explain_out_of_memory(refusal: FailedAllocation, leaks: Sequence[Leak]) -> tuple[OutOfMemory, str]:
    """A leak is the cause only if the request would have fitted without it."""
    asked, free = refusal.asked, refusal.free
    leaked = sum(2 * leak.growth for leak in leaks if leak.resource == "device")  # It covers half the run.
    cause: Literal["leak", "fragmentation", "too large"]
    if leaked and (free is None or asked <= free + leaked):
        cause, why = "leak", "a leak had taken the rest"
    elif free is not None and asked < _USABLE_SHARE * free - _DRIVER_RESERVE:
        cause, why = "fragmentation", "there was enough, but not in one piece: fragmentation"
    else:
        cause, why = "too large", "the request is too large"
    left = "an unknown amount" if free is None else size(free)
    text = f"It ran out of GPU memory, asking for {size(asked)} with {left} free: {why}."
    recent = refusal.requests[-4:]
    if len(recent) > 1 and recent[-1] > recent[-2]:
        text += f" Its last requests were {', '.join(map(size, recent))}."
    return OutOfMemory(**refusal.model_dump(), cause=cause), text
