"""What a published component cannot load without: cuDNN needs a CUDA, and TensorRT 8 a cuDNN too."""

import itertools
from collections.abc import Sequence
from functools import lru_cache

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.versions import Cell, cell_matches, sort_key
from leakmatrix.plan.rules import conflict, rules_for, with_fixed_stacks
from leakmatrix.spec.matrix import Matrix

_USUAL_ARCH = "x86_64"


def companions(axis: str, version: str) -> list[str]:
    """Those that the catalogue lists, and those that a rule for this version makes demands on."""
    demanded = (name for rule in rules_for(axis, version) for name in rule.needs if name in catalogue())
    return list(dict.fromkeys([*catalogue()[axis].companions, *demanded]))


def with_companions(matrix: Matrix, cell: Cell, sharing: Sequence[Cell]) -> dict[str, str]:
    """Takes the newest that fit from the cells that share this one; from the catalogue if it has no axis."""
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
) -> tuple[int, Cell]:
    """The best stack that the catalogue can make of it, and how poor that is."""
    stacks = (
        dict(chosen) | dict(zip(missing, versions, strict=True))
        for versions in itertools.product(*map(_preferred, missing))
    )
    best: tuple[int, Cell] = (4, {})
    for stack in stacks:
        best = min(best, (_poorness(stack, overrule), stack), key=lambda candidate: candidate[0])
        if not best[0]:
            break
    return best


def _preferred(name: str) -> list[str]:
    component = catalogue()[name]
    return [component.default or component.releases[-1], *reversed(component.releases)]


def _poorness(stack: Cell, overrule: Sequence[str]) -> int:
    """An overruled rule lets a cell be tried; it is no reason to choose a companion that breaks it."""
    if conflict(stack, ()):
        return 3 if conflict(stack, overrule) else 2
    context = {a: catalogue()[a].stand_in(v) for a, v in stack.items()} | {"arch": _USUAL_ARCH}
    for axis in stack:
        recipes = (r for r in catalogue()[axis].recipes if r.part == "main")
        recipe = next((r for r in recipes if cell_matches(context, r.when, newest=True)), None)
        if recipe and recipe.unavailable:
            return 1
    return 0
