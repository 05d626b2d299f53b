"""Writes the sentences about one case's leaks: how much, what survives, and whose code it is."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from leakmatrix.decide.origin import internal_site, origin
from leakmatrix.decide.phrases import listing, sentence
from leakmatrix.measurements.leak.compare import causes
from leakmatrix.model.rates import rate, rate_parts, rate_value
from leakmatrix.model.results import Leak, Result
from leakmatrix.model.units import amount

_PASS_THROUGH = ("libcuda.", "libcudart.", "libc.", "libstdc++.", "libpython", "libffi")
"""These libraries allocate on behalf of their callers, so a site in them blames nobody."""

_SAME_RATE = 1.25
"""A gauge can read one leak this much higher in one cell than in another. Beyond it, a rate says "up to"."""

_MAX_OTHER_CAUSES = 2
"""A finding describes this many more causes, to stay a short paragraph. The page and JUnit have them all."""

_PASSES_ELSEWHERE = "The same code passes in other cells, so suspect the library."

_Kind = tuple[str, str | None, bool]
_Groups = dict[tuple[_Kind, int], list[tuple[Result, Leak]]]


def worst_leak(results: Sequence[Result]) -> tuple[Result, Leak | None]:
    """Returns the largest example of the cause that occurs in the most cells, with its result."""
    groups = [[(r, leak) for r, leak in group if not leak.symptom_of] for group in _groups(results).values()]
    most_common = max(groups, key=len, default=[])
    return max(most_common, key=lambda entry: rate_value(entry[1])) if most_common else (results[0], None)


def how_much(results: Sequence[Result], worst: Leak) -> str:
    """Returns the rate of the worst leak, followed by the largest amount of each other leak."""
    groups = [[leak for _, leak in group] for group in _groups(results).values()]
    own = next(group for group in groups if any(leak is worst for leak in group))
    sizes = list(map(rate_value, own))
    text = ("up to " if max(sizes) > _SAME_RATE * min(sizes) else "") + rate(worst)
    others = [max(group, key=rate_value) for group in groups if group is not own]
    if not others:
        return text
    link = "which costs" if all(leak.symptom_of == worst.resource for leak in others) else "and"
    amounts = [rate(leak).removesuffix(f" {rate_parts(worst)[1]}") for leak in others]
    return f"{text}, {link} {'up to ' if len(results) > 1 else ''}{listing(amounts)}"


def explanation(result: Result, worst: Leak, *, passes_elsewhere: bool) -> Iterator[str]:
    """Yields sentences on what survives, what holds it and whose code allocates it, for each cause.

    The result's reason is quoted if it names an object, a holder or a pool. It then knows more than the
    fields do, such as whether the object is destroyed or the pool is fragmenting.
    """
    leaks = sorted(causes(result), key=lambda leak: leak is not worst)
    unnamed = [leak for leak in leaks if not _is_named_in(result.reason, leak)]
    if worst in unnamed:
        if origin(worst):
            yield f"{'What survives' if worst.object else 'It'} is {origin(worst)}."
        yield _whose_code(result, worst, passes_elsewhere=passes_elsewhere)
    if len(unnamed) < len(leaks):
        yield sentence(result.reason)
    else:
        yield from dict.fromkeys(leak.advisory for leak in leaks if leak.advisory)
    if worst not in unnamed and passes_elsewhere:
        yield _PASSES_ELSEWHERE
    for leak in [leak for leak in unnamed if leak is not worst and origin(leak)][:_MAX_OTHER_CAUSES]:
        yield f"The leak of {amount(leak.resource, rate_value(leak))} is {origin(leak)}."


def _is_named_in(reason: str, leak: Leak) -> bool:
    holder_path = (leak.holder or "").partition(" (")[0]
    names = [name for name in (leak.object, holder_path) if name] or [leak.pool or ""]
    return all(name and name.lower() in reason.lower() for name in names)


def _whose_code(result: Result, leak: Leak, *, passes_elsewhere: bool) -> str:
    """Says whose code allocates a leak, as far as its site and the other cells show."""
    site = internal_site(leak)
    library = PurePosixPath((site or "").partition(":")[0]).name
    axis = next((loaded.axis for loaded in result.loaded if loaded.library == library and loaded.axis), None)
    if library.partition(".")[0] == result.case:
        text = f"The case's own code allocates it ({site})."
    elif axis and not library.startswith(_PASS_THROUGH) and not leak.holder:
        # A known holder keeps the memory, so then the library that only allocated it is not blamed.
        name = leak.package or axis
        if passes_elsewhere:
            return f"It is the library: {name} allocates it ({site}), and the case passes in other cells."
        return f"It is allocated inside {name} ({site}); if the case frees all it creates, it is the library."
    elif leak.package:
        text = f"The allocation site is in {leak.package}" + (f" ({site})." if site else ".")
    else:
        text = f"The allocation site is {site}." if site else ""
    return f"{text} {_PASSES_ELSEWHERE}".strip() if passes_elsewhere else text


def _groups(results: Sequence[Result]) -> _Groups:
    """Matches leaks across cells by their kind, and by their order where a result has several of one kind."""
    groups: _Groups = defaultdict(list)
    for result in results:
        seen = Counter[_Kind]()
        for leak in result.leaks:
            kind = leak.resource, leak.pool, leak.idle
            seen[kind] += 1
            groups[kind, seen[kind]].append((result, leak))
    return groups
