"""Turns the readings of pools into findings, and says them in words."""

from collections.abc import Mapping, Sequence

from leakmatrix.measurements.leak.pools import PoolReading, is_any_unsure, is_in_framework, unreadable
from leakmatrix.measurements.leak.readings import Reading
from leakmatrix.measurements.leak.sites import with_causes
from leakmatrix.model.pools import pool_title
from leakmatrix.model.resources import MEMORY, Resource
from leakmatrix.model.results import Leak
from leakmatrix.model.samples import Recording
from leakmatrix.model.units import KIB, amount

_WRAPPER_BYTES = 4 * KIB
"""A kept array costs up to this much heap of its own: its Python object, its shape and its block's record."""


def in_pool(leak: Leak, reading: Reading, pace: float) -> Leak:
    """Completes a leak from its reading, if that is of a pool. `pace` is in iterations a second."""
    if not isinstance(reading, PoolReading):
        return leak
    left = reading.iterations_left
    return leak.model_copy(
        update={
            "pool": reading.pool,
            "idle": reading.idle,
            "accelerating": reading.accelerating,
            "site": leak.site or reading.python_line,
            "python_line": reading.python_line,
            "seconds_left": left / pace if left and pace else None,
        }
    )


def with_all_causes(leaks: Sequence[Leak]) -> list[Leak]:
    """Returns the same leaks, with those in pools first, and each symptom pointing at its cause."""
    pooled = sorted((leak for leak in leaks if leak.pool), key=lambda leak: -leak.quantity)
    symptoms = [leak for leak in leaks if pooled and not leak.pool and _goes_with_blocks(leak)]
    others = with_causes([leak for leak in leaks if not leak.pool and leak not in symptoms])
    return [*pooled, *others, *(s.model_copy(update={"symptom_of": pooled[0].resource}) for s in symptoms)]


def _goes_with_blocks(leak: Leak) -> bool:
    """Says whether a leak is the heap or the events that go with each block that is kept in a pool."""
    if leak.resource not in ("heap", "event"):
        return False
    if is_in_framework(leak.stack):
        return True
    if leak.resource == "event":
        return not leak.stack
    return leak.per_iteration is not None and leak.per_iteration <= _WRAPPER_BYTES


def with_honest_ends(leaks: Sequence[Leak], recording: Recording) -> list[Leak]:
    """Leaves out every `seconds_left` if a pool might run out first, at a time that is not known.

    That time is not known for a pool that cannot be read, nor for idle blocks: a pool gives those back
    when memory runs out, and what fails then may be another library or another process.
    """
    is_known = all(leak.seconds_left for leak in leaks if leak.pool)
    if is_known and not unreadable(recording) and not is_any_unsure(recording):
        return list(leaks)
    return [leak.model_copy(update={"seconds_left": None}) for leak in leaks]


def limits_with_pools(
    outside: Mapping[Resource, float], readings: Sequence[PoolReading], recording: Recording
) -> dict[Resource, float]:
    """A limit must hold inside every pool too. A resource with a pool that cannot be read has none."""
    blind = {pool.resource for pool in unreadable(recording)}
    return {
        resource: max([limit, *(r.trend.limit for r in readings if r.resource == resource)])
        for resource, limit in outside.items()
        if resource not in blind
    }


def pool_sentence(leak: Leak, growth: str) -> str:
    """Says what grows in a pool, without a full stop. `growth` is the amount with its period."""
    assert leak.pool
    title, line = pool_title(leak.pool), f" ({leak.python_line})" if leak.python_line else ""
    if not leak.idle:
        return f"It keeps {growth} alive in {title}{line}"
    pace = ", and ever faster" if leak.accelerating else ""
    return (
        f"{title[0].upper()}{title[1:]} is fragmenting: its idle blocks grow by {growth}{pace}, "
        f"because new requests fit none of them{line}"
    )


def levelled_growth(reading: Reading) -> str:
    """Says by how much a reading grew before it stopped, and where."""
    grown = amount(reading.resource, reading.trend.growth)
    if not isinstance(reading, PoolReading):
        return grown
    return f"{grown} {'in idle blocks of' if reading.idle else 'in use in'} {pool_title(reading.pool)}"


def unseen(recording: Recording) -> str:
    """Returns a sentence for each pool that could not be read, each after a space."""
    return "".join(
        f" A leak of {MEMORY[pool.resource]} inside {pool_title(pool.name)} would not have shown: "
        f"{pool.problem or 'it could not be read'}."
        for pool in unreadable(recording)
    )
