"""Sums up what a step does on the GPU, and says which part of that explains a slowdown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from leakmatrix.model.results import GpuWork, Timing
from leakmatrix.model.units import duration, number
from leakmatrix.probe.symbol_tables import demangle

_KEPT = 16
"""This many names of each kind are stored. The others are stored as one."""
_OTHERS = "others"
_MAX_NAME_CHARS = 120
_OWN_CALLS = ("cuCtxGetCurrent", "cuCtxSynchronize")
"""The timing loop makes these after each step."""
_NOTABLE, _MAX_NAMED = 0.2, 3
"""A part is named if it changed by this share of the slowdown."""
_TITLES = {"kernel": "kernels", "copy": "copies", "call": "CUDA calls"}


def summarize_work(recorded: Iterable[GpuWork]) -> list[GpuWork]:
    """Joins the instances of a template and the versions of a call, and keeps the longest of each kind."""
    named = _joined(
        work.model_copy(update={"name": name})
        for work in recorded
        if (name := _plain_name(work)) not in _OWN_CALLS
    )
    places: dict[str, int] = defaultdict(int)
    kept = []
    for work in named:
        places[work.kind] += 1
        kept.append(work if places[work.kind] <= _KEPT else work.model_copy(update={"name": _OTHERS}))
    return _joined(kept)


def explain(before: Timing, after: Timing) -> str:
    """Returns a phrase about what takes longer, or nothing if either side has no activity records."""
    added = _mean_s(after) - _mean_s(before)
    if not (before.gpu_work and after.gpu_work) or added <= 0:
        return ""
    phrases, on_gpu = [], 0.0
    for kind, title in _TITLES.items():
        old, new = ({w.name: w for w in t.gpu_work if w.kind == kind} for t in (before, after))
        was, now = (sum(work.seconds for work in side.values()) for side in (old, new))
        # A call that waits for slower work is only a symptom of that work.
        if now - was - (on_gpu if kind == "call" else 0) < _NOTABLE * added:
            continue
        on_gpu += now - was
        changes = "; ".join(list(_changes(old, new, _NOTABLE * (now - was)))[:_MAX_NAMED])
        total = f"{title} take {duration(now)} a step instead of {duration(was)}"
        phrases.append(f"{total} ({changes})" if changes else total)
    return (
        ", and ".join(phrases)
        or "its kernels, copies and CUDA calls take no longer, so the time is on the host"
    )


def _changes(old: dict[str, GpuWork], new: dict[str, GpuWork], least_s: float) -> Iterator[str]:
    def gain(name: str) -> float:
        return (new[name].seconds if name in new else 0) - (old[name].seconds if name in old else 0)

    for name in sorted((old.keys() | new.keys()) - {_OTHERS}, key=lambda name: (-abs(gain(name)), name)):
        if abs(gain(name)) < least_s:
            return
        if name not in old:
            yield f"{name} is new, at {duration(gain(name))}"
        elif name not in new:
            yield f"{name} is gone, which took {duration(-gain(name))}"
        elif (now := number(new[name].per_step)) != (was := number(old[name].per_step)):
            yield f"{name} runs {now} times instead of {was}"
        else:
            yield f"{name} takes {duration(new[name].seconds)} instead of {duration(old[name].seconds)}"


def _mean_s(timing: Timing) -> float:
    return 1 / timing.steps_per_s if timing.steps_per_s else timing.median_s


def _plain_name(work: GpuWork) -> str:
    if work.kind == "call":
        return work.name.partition("_")[0]
    name = (demangle(work.name) or work.name).replace("(anonymous namespace)::", "").removeprefix("void ")
    return re.split(r"[<(]", name, maxsplit=1)[0][:_MAX_NAME_CHARS]


def _joined(works: Iterable[GpuWork]) -> list[GpuWork]:
    groups: dict[tuple[str, str], list[GpuWork]] = defaultdict(list)
    for work in works:
        groups[work.kind, work.name].append(work)
    return sorted(map(_total, groups.values()), key=lambda work: -work.seconds)


def _total(works: Sequence[GpuWork]) -> GpuWork:
    per_step, seconds = sum(work.per_step for work in works), sum(work.seconds for work in works)
    return works[0].model_copy(update={"per_step": per_step, "seconds": seconds})
