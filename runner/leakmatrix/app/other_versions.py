"""Chooses the versions of a package that `check --try` measures, and when to suggest that."""

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from leakmatrix.catalogue.sources import Source
from leakmatrix.measurements.leak.holders import NATIVE
from leakmatrix.model.errors import LeakmatrixError, TransientError, UsageError
from leakmatrix.model.results import Leak
from leakmatrix.model.suggestions import did_you_mean
from leakmatrix.spec.matrix import Axis
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.environments import Environment
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.wheels import WHEELS_ONLY, Wheelhouse


def suspect_package(leak: Leak, environment: Environment) -> str | None:
    """Returns the installed project that a leak is in, unless the user's own code keeps the memory."""
    is_users_fault = leak.destroyed is False or not (leak.holder or NATIVE).startswith(NATIVE)
    return None if is_users_fault else environment.project_of((leak.package or "").partition(" ")[0])


def versions_axis(text: str, environment: Environment) -> dict[str, Axis]:
    """Reads PACKAGE or PACKAGE=V,V into an axis, which also has the installed version."""
    word, _, listed = text.partition("=")
    name = canonicalize_name(word.strip())
    if not (installed := environment.packages.get(name)):
        hint = did_you_mean(name, environment.packages)
        remedy = hint if hint.endswith("?") else "Write --try PACKAGE or --try PACKAGE=1.0,2.0."
        raise UsageError(f"{word} is not installed for {environment.python}", remedy)
    try:
        others = [str(Version(each)) for each in listed.lstrip("=").split(",") if each]
        others = others or _neighbours(name, Version(installed), environment)
    except InvalidVersion as error:
        raise UsageError(str(error), f"Write it like --try {name}=1.0,2.0.") from None
    versions = sorted({installed, *others}, key=Version)
    return {name: Axis({each: Source(pip=[f"{name}=={each}"]) for each in versions}, Source(pip=[name]))}


def _neighbours(name: str, installed: Version, environment: Environment) -> list[str]:
    """Returns the last of the series before, the next and the newest, among releases with a wheel."""
    cache = Cache()
    wheelhouse = Wheelhouse(cache, Pins(cache, {}), environment.target)
    later = f">{installed.public}"
    found = []
    for limit, end in (
        (f"<{installed.major}.{installed.minor}", "highest"),
        (later, "lowest"),
        (later, "highest"),
    ):
        try:
            flags = ["--no-deps", WHEELS_ONLY, f"--resolution={end}"]
            found.append(wheelhouse.resolve([name + limit], flags=flags)[0].version)
        except TransientError:
            raise
        except LeakmatrixError:  # There is no such release.
            continue
    if not found:
        message = f"The package index has no other wheel of {name} for Python {environment.target.python}"
        raise LeakmatrixError(message, f"Name the versions to build, like --try {name}=1.0,2.0.")
    return found
