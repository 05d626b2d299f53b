"""Compares what two results returned; see docs/output.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count

from leakmatrix.measurements.output.numbers import (
    changed_numbers,
    is_too_noisy,
    noise_of,
    size_of,
    tolerance_for,
)
from leakmatrix.model.differences import Difference
from leakmatrix.model.outputs import Output, Value
from leakmatrix.model.results import Result

NOTHING = Value(where="output", type="None")
"""It stands for a step that returns nothing."""

_MAX_NAMED = 3
"""One changed type often changes every value, and a few show what happened."""
_QUOTED_CHARS, _LEAD_CHARS = 60, 20
"""A long text is quoted from a little before its first difference."""


@dataclass(frozen=True)
class _Found:
    where: str
    text: str | None
    """What is returned now. It is None if the value varies too much to tell."""


def has_content(output: Output) -> bool:
    return output.unread != ["output"] and any(step not in ([], [NOTHING]) for step in output.steps)


def output_differences(before: Result, after: Result) -> Iterator[Difference]:
    old, new = before.output, after.output
    if not (old and new):
        return
    varying: dict[str, None] = {}
    steps = list(zip(_every_step(old), _every_step(new), strict=False))
    for number, (old_values, new_values) in enumerate(steps, 1):
        found = list(_compare_step(old_values, new_values, new))
        varying |= dict.fromkeys(each.where for each in found if each.text is None)
        if changes := [each.text for each in found if each.text]:
            more = f", with {len(changes) - _MAX_NAMED:,} more changes" * (len(changes) > _MAX_NAMED)
            step = f" in step {number}" * (number > 1)
            yield Difference("changed output", f"returns {', and '.join(changes[:_MAX_NAMED])}{more}{step}")
            return
    if varying:
        text = f"varies too much on one stack to compare {_first_of(list(varying))}. Seed what is random"
        yield Difference("ambiguous", text)
        return
    if not has_content(new):
        return
    is_equal = all(_digests(one) == _digests(other) for one, other in steps)
    text = f"returns the same {new.summary}{'' if is_equal else ', within tolerance'}"
    unread = f"; only the type of {_first_of(new.unread)} was compared" if new.unread else ""
    yield Difference("unchanged", text + unread)


def _every_step(output: Output) -> Iterator[list[Value]]:
    return accumulate(output.steps, lambda before, step: step or before)


def _digests(values: Sequence[Value]) -> list[list[str]]:
    return [value.digests for value in values]


def _first_of(places: Sequence[str]) -> str:
    return places[0] + f" and {len(places) - 1:,} more" * (len(places) > 1)


def _compare_step(before: Sequence[Value], after: Sequence[Value], output: Output) -> Iterator[_Found]:
    """Nothing is said of what lies inside a container that has changed, or that varies."""
    old, new = ({value.where: value for value in values} for values in (before, after))
    closed: tuple[str, ...] = ()
    for where in old | new:
        if where.startswith(closed):
            continue
        if found := _compare_forms(where, old.get(where), new.get(where)):
            closed += (f"{where}[", f"{where}.")
            yield found
        elif found := _compare_contents(old[where], new[where], output):
            yield found


def _compare_forms(where: str, old: Value | None, new: Value | None) -> _Found | None:
    if any(value and not value.is_steady for value in (old, new)):
        return _Found(where, None)
    if old and new:
        if old.type == new.type:
            return None
        return _Found(where, f"{_shown(new)} instead of {_shown(old)} as {where}")
    return _Found(where, f"a new {where} ({_shown(new)})" if new else f"no {where}")


def _shown(value: Value) -> str:
    """Returns the type, and the content too if it is a single number."""
    is_single = len(value.numbers) == 1 and not value.shape
    return f"{value.type} {value.text or format(value.numbers[0], 'g')}" if is_single else value.type


def _compare_contents(old: Value, new: Value, output: Output) -> _Found | None:
    where, is_steady = new.where, len(old.digests) == len(new.digests) == 1
    if old.digests == new.digests == [] or (is_steady and old.digests == new.digests):
        return None
    if not (old.precision and new.precision):
        if not set(old.digests).isdisjoint(new.digests):
            return None
        return _Found(where, _changed_text(old, new) if len(old.digests) == 1 else None)
    if old.text != new.text:
        single = format(new.numbers[0], "g"), format(old.numbers[0], "g")
        now, was = ("finite numbers",) * 2 if new.shape else single
        return _Found(where, f"{new.text or now} instead of {old.text or was} as {where}")
    if len(old.numbers) != len(new.numbers) or bool(old.blocks) != bool(new.blocks):
        return _Found(where, None)  # Other values of the step have changed, and with them its share.
    tolerance = tolerance_for(old, new, output.rtol, output.atol)
    if text := changed_numbers(old, new, tolerance):
        return _Found(where, text)
    never_repeats = len(old.digests) == 1 and len(new.digests) == output.rounds
    if never_repeats and noise_of(new) > tolerance.allows(size_of(new)):
        return _Found(where, f"{where} with noise of {noise_of(new):.2g}, where it was steady before")
    return _Found(where, None) if is_too_noisy(old, tolerance) or is_too_noisy(new, tolerance) else None


def _changed_text(old: Value, new: Value) -> str:
    was, now = old.text or "", new.text or ""
    if was == now:
        return f"{new.where} with a change after its first {len(now.removesuffix('…')):,} characters"
    same = next(at for at in count() if was[at : at + 1] != now[at : at + 1])
    start = same - _LEAD_CHARS if same > _QUOTED_CHARS - _LEAD_CHARS else 0
    was, now = (
        repr(
            "…" * bool(start)
            + text[start : start + _QUOTED_CHARS]
            + "…" * (len(text) > start + _QUOTED_CHARS)
        )
        for text in (was, now)
    )
    return f"{now} instead of {was} as {new.where}" + f", from character {same + 1:,}" * bool(start)
