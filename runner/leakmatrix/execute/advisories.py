"""Marks the leaks of a result that the atlas has found already. It changes no verdict."""

import re

from leakmatrix.catalogue.advisories import Advisory, Held, Notice, api_name, notices, project_family
from leakmatrix.measurements.leak.holders import NATIVE
from leakmatrix.model.results import Leak, Result


def held_by(result: Result) -> list[Held]:
    """Returns the libraries of the cell in which a result was measured, the most exact versions first."""
    loaded = [(each.library.partition(".so")[0], each.version) for each in result.loaded if each.version]
    return [*result.packages.items(), *result.versions.items(), *loaded]


def with_advisories(result: Result) -> Result:
    applying = notices(held_by(result)) if result.leaks else []
    leaks = []
    for leak in result.leaks:
        notice = next((notice for notice in applying if _matches(leak, notice)), None)
        leaks.append(leak.model_copy(update={"advisory": _sentences(notice.advisory)}) if notice else leak)
    said = dict.fromkeys(leak.advisory for leak in leaks if leak.advisory)
    return result.model_copy(update={"leaks": leaks, "reason": " ".join([result.reason, *said])})


def _sentences(advisory: Advisory) -> str:
    return f"This matches the advisory for {advisory.call} of {advisory.library}. {advisory.fix}"


def _matches(leak: Leak, notice: Notice) -> bool:
    """A program that keeps the library's objects has a leak of its own, which no release fixes."""
    is_kept = leak.destroyed is False or not (leak.holder or NATIVE).startswith(NATIVE)
    is_same_resource = any(leak.resource in release.rates for release in notice.releases)
    return not leak.symptom_of and not is_kept and is_same_resource and _is_in_call(leak, notice.advisory)


def _is_in_call(leak: Leak, advisory: Advisory) -> bool:
    """The stack names a C function, unless it was left by a jump. Then the user's line or the holder must."""
    name = advisory.call.rpartition(".")[2]
    symbols = [leak.created_by, *(leak.site or "").split(), *(frame.function for frame in leak.stack)]
    if advisory.file and name in map(api_name, filter(None, symbols)):
        return True
    packages = {project_family(each.split()[0]) for frame in leak.stack if (each := frame.package)}
    is_in_library = advisory.project in packages or leak.call in advisory.driver_calls
    is_on_line = is_in_library and re.search(rf"\b{name}\(", leak.python_line or "")
    return bool(is_on_line or re.search(rf", in .*\b{name}\b", leak.holder or ""))
