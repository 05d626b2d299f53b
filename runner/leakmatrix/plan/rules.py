"""Applies the catalogue's compatibility rules."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from leakmatrix.catalogue.components import Rule, catalogue
from leakmatrix.model.versions import Cell, matches
from leakmatrix.spec.spelling import fixed_stack

_FACTS = {
    "driver": "driver {wanted}, and this host has {have}",
    "capability": "a GPU of compute capability {wanted}, and this one has {have}",
    "gcc": "gcc {wanted}, and the base has {have}",
    "l4t": "Jetson Linux (L4T) {wanted}, and this host has {have}",
    "arch": "the platform {wanted}, and this is {have}",
}


def with_fixed_stacks(cell: Cell) -> dict[str, str]:
    """Returns the cell with the versions that a component such as JetPack fixes."""
    full = dict(cell)
    for axis, version in cell.items():
        if axis in catalogue() and catalogue()[axis].stacks:
            full |= fixed_stack(catalogue()[axis], version)
    return full


@lru_cache(maxsize=4096)
def _known(axis: str, label: str) -> str | None:
    """Returns the version that rules are applied to, or None if it is newer than they are."""
    version = catalogue()[axis].stand_in(label)
    return None if catalogue()[axis].is_newer_than_known(version) else version


@lru_cache(maxsize=4096)
def rules_for(axis: str, label: str) -> tuple[Rule, ...]:
    version = _known(axis, label)
    rules = catalogue()[axis].rules
    return tuple(r for r in rules if version and any(matches(version, v, newest=True) for v in r.versions))


def conflict(cell: Cell, overrule: Collection[str], facts: Mapping[str, str] | None = None) -> str | None:
    """Returns why the cell cannot work on a host with these facts, such as its driver, if so."""
    if "all" in overrule:
        return None
    built_in = tuple((axis, version) for axis, version in cell.items() if axis in catalogue())
    return _conflict(built_in, tuple(overrule), tuple((facts or {}).items()))


@lru_cache(maxsize=4096)
def _conflict(
    cell: tuple[tuple[str, str], ...], overrule: tuple[str, ...], facts: tuple[tuple[str, str], ...]
) -> str | None:
    context = {axis: _known(axis, label) for axis, label in cell} | dict(facts)
    for axis, label in cell:
        version = _known(axis, label)
        for rule in rules_for(axis, label):
            if rule.id in overrule:
                continue
            for name, conditions in rule.needs.items():
                have = context.get(name)
                if have and not any(matches(have, condition, newest=True) for condition in conditions):
                    needs = _FACTS.get(name, name + " {wanted}, not {have}")
                    needs = needs.format(wanted=" or ".join(conditions), have=have)
                    return f"{axis} {version} needs {needs} (to try anyway: `overrule: [{rule.id}]`)."
    return None
