"""Finds the installed packages that differ between two results."""

from collections.abc import Sequence
from typing import NamedTuple

from leakmatrix.decide.phrases import listing
from leakmatrix.model.results import Result


class PackageChange(NamedTuple):
    name: str
    before: str | None
    """It is None on the side that does not have the package."""
    after: str | None

    def __str__(self) -> str:
        if self.before is None:
            return f"{self.name} {self.after} was added"
        if self.after is None:
            return f"{self.name} {self.before} was removed"
        return f"{self.name} went from {self.before} to {self.after}"


def package_changes(before: Result, after: Result) -> list[PackageChange]:
    """Returns the changed versions first. A result that recorded no packages differs from none."""
    old, new = before.packages, after.packages
    if not (old and new) or old == new:
        return []
    changes = [PackageChange(name, old.get(name), new.get(name)) for name in sorted(old.keys() | new.keys())]
    # A system package is recorded only when it is loaded, so its absence says nothing.
    changes = [change for change in changes if None not in change or not change.name.startswith("deb:")]
    return sorted((c for c in changes if c.before != c.after), key=lambda change: None in change)


def describe_packages(changes: Sequence[PackageChange], limit: int) -> str:
    return listing([str(change) for change in changes], limit=limit)
