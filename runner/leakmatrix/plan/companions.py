"""Adds the components that a published one depends on: cuDNN needs CUDA, and TensorRT 8 needs cuDNN too."""

import itertools
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.versions import Cell, cell_matches, sort_key
from leakmatrix.plan.rules import conflict, rules_for, with_fixed_stacks
from leakmatrix.spec.matrix import Matrix

_USUAL_ARCH = "x86_64"  # A plan does not depend on the host, so it checks the most common platform.


class _Fit(IntEnum):
    """How well the versions of a stack go together, from best to worst."""

    GOOD = 0
    UNAVAILABLE = 1
    BREAKS_OVERRULED_RULE = 2
    BREAKS_RULE = 3
    NOT_FOUND = 4


def companions(axis: str, version: str) -> list[str]:
    """Returns the dependencies that the catalogue lists, and those that a rule for this version names."""
    demanded = (name for rule in rules_for(axis, version) for name in rule.needs if name in catalogue())
    return list(dict.fromkeys([*catalogue()[axis].companions, *demanded]))


def with_companions(matrix: Matrix, cell: Cell, sharing: Sequence[Cell]) -> dict[str, str]:
    """Adds the newest companions that fit. They come from `sharing`, or the catalogue if there is no axis."""
    published = [a for a, v in cell.items() if a in catalogue() and not matrix.axes[a].source(v).origins]
    present = with_fixed_stacks(cell)
    missing = dict.fromkeys(n for axis in published for n in companions(axis, cell[axis]) if n not in present)
    if not missing:
        return dict(cell)
    listed = [name for name in missing if name in matrix.axes]
    unlisted = tuple(name for name in missing if name not in matrix.axes)
    choices = dict.fromkeys(tuple(other[name] for name in listed) for other in sharing)
    fixed = [(axis, version) for axis, version in cell.items() if axis in catalogue()]
    candidates = (
        _completed((*fixed, *zip(listed, choice, strict=True)), unlisted, tuple(matrix.overrule))
        for choice in sorted(choices, key=lambda choice: list(map(sort_key, choice)), reverse=True)
    )
    return {**cell, **min(candidates, key=lambda candidate: candidate[0])[1]}


@lru_cache(maxsize=4096)
def _completed(
    chosen: tuple[tuple[str, str], ...], missing: tuple[str, ...], overrule: tuple[str, ...]
) -> tuple[_Fit, Cell]:
    """Fills in the missing versions from the catalogue, and returns the best stack after its fit."""
    stacks = (
        dict(chosen) | dict(zip(missing, versions, strict=True))
        for versions in itertools.product(*map(_preferred, missing))
    )
    best: tuple[_Fit, Cell] = (_Fit.NOT_FOUND, {})
    for stack in stacks:
        best = min(best, (_fit(stack, overrule), stack), key=lambda candidate: candidate[0])
        if best[0] is _Fit.GOOD:
            break
    return best


def _preferred(name: str) -> list[str]:
    component = catalogue()[name]
    return [component.default or component.releases[-1], *reversed(component.releases)]


def _fit(stack: Cell, overrule: Sequence[str]) -> _Fit:
    """An overruled rule lets a cell be tried; it is no reason to choose a companion that breaks it."""
    if conflict(stack, ()):
        return _Fit.BREAKS_RULE if conflict(stack, overrule) else _Fit.BREAKS_OVERRULED_RULE
    context = {a: catalogue()[a].stand_in(v) for a, v in stack.items()} | {"arch": _USUAL_ARCH}
    for axis in stack:
        recipes = (r for r in catalogue()[axis].recipes if r.part == "main")
        recipe = next((r for r in recipes if cell_matches(context, r.when, newest=True)), None)
        if recipe and recipe.unavailable:
            return _Fit.UNAVAILABLE
    return _Fit.GOOD
