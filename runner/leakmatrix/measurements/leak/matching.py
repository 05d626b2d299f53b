"""Finds the same processes in each run of a sweep, by what they are and not by when they started."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from leakmatrix.model.samples import Process, Recording

Match = list[list[Process]]
"""For each run, the processes of one kind."""


def matches(runs: Sequence[Recording], judged: int) -> list[Match]:
    """Returns the kinds of process that each of the last `judged` runs has. An earlier run may lack one.

    Processes are matched by their identity, and those that are left over by their name.
    """
    left = [list(run.processes) for run in runs]
    if not any(process.identity for processes in left for process in processes):
        return _by_order(left)
    found = []
    keys: list[Callable[[Process], Hashable]] = [lambda p: p.identity, lambda p: p.name]
    for key_of in keys:
        kinds = [_grouped(processes, key_of) for processes in left]
        common = dict.fromkeys(key for key in kinds[-1] if all(key in each for each in kinds[-judged:]))
        found += [[each.get(key, []) for each in kinds] for key in common]
        left = [[process for process in processes if key_of(process) not in common] for processes in left]
    return found


def _grouped(
    processes: Sequence[Process], key_of: Callable[[Process], Hashable]
) -> dict[Hashable, list[Process]]:
    groups: dict[Hashable, list[Process]] = {}
    for process in processes:
        groups.setdefault(key_of(process), []).append(process)
    return groups


def _by_order(runs: Sequence[Sequence[Process]]) -> list[Match]:
    """Older samples have no identities, so there the second python3 of one run is the second of the next."""
    named = []
    for processes in runs:
        seen: Counter[str] = Counter()
        named.append({(p.name, seen.update([p.name]), seen[p.name]): p for p in processes})
    return [[[each[key]] for each in named] for key in named[0] if all(key in each for each in named)]


def combined(match: Match, judged: int, level_of: Callable[[Process], int]) -> list[int]:
    """Returns one level for each run.

    A fixed number of workers share the load in any way, so they are added up. Where the number of
    processes changes from run to run, each has a start-up that is no growth, so only the largest counts.
    """
    combine = sum if len({len(processes) for processes in match[-judged:]}) == 1 else max
    levels = [combine(map(level_of, processes)) if processes else None for processes in match]
    first = next(level for level in levels if level is not None)
    return [first if level is None else level for level in levels]
