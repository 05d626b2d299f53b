"""Gives each leak the Python holder that accounts for it, and says so in words.

Something grows in almost any Python program, so a holder is named only on evidence: its objects weigh about
as much as the leak, or they wrap the native library that allocated it.
"""

import math
from collections.abc import Sequence

from leakmatrix.model.holders import Holder
from leakmatrix.model.resources import MEMORY
from leakmatrix.model.results import Leak
from leakmatrix.model.units import size

NATIVE = "native code"

_MIN_SHARE = 0.5
"""Holders must weigh this share of a leak. Sizes leave out the allocator's overhead and spare capacity."""
_MAX_WEIGHT = 20
"""A holder this many times heavier than a leak accounts for another resource, or for a passing swing."""
_MIN_REST = 0.1
"""What a filling cache leaves unexplained is rounding below this share of the leak, and a leak above it."""
_MIN_POOL_BLOCK = 256
"""A pool on the GPU takes at least this much for an array, even for a single number."""
_POOL_PACKAGES = {"arrow": ("pyarrow", "pandas"), "jax": ("jaxlib",)}


def with_holders(leaks: Sequence[Leak], holders: Sequence[Holder]) -> list[Leak]:
    """Returns the same leaks, with `object` and `holder` wherever the search accounts for one."""
    growing = [holder for holder in holders if holder.kind in ("held", "native", "uncollected")]
    # What an autograd graph or another native object keeps looks ownerless, but goes when its wrapper does.
    wrapped = {name for holder in growing if holder.kind != "native" for name in holder.packages}
    growing = [holder for holder in growing if holder.kind != "native" or wrapped.isdisjoint(holder.packages)]
    pooled = {name for leak in leaks if leak.pool for name in (leak.pool, *_POOL_PACKAGES.get(leak.pool, ()))}
    return [_attach(leak, _holder_of(leak, growing, pooled)) for leak in leaks]


def _attach(leak: Leak, holder: Holder | None) -> Leak:
    if not holder:
        return leak
    in_call = f", in {holder.call}" if holder.call else ""
    update: dict[str, object] = {"holder": holder.holder or f"{NATIVE}{in_call}"}
    if holder.package and not leak.package:
        update["package"] = holder.package
    if not leak.object:  # A library's own object, such as IExecutionContext, says more than its wrapper.
        update |= {"object": holder.object, "objects_per_iteration": float(f"{holder.count:.3g}") or None}
    return leak.model_copy(update=update)


def _holder_of(leak: Leak, holders: Sequence[Holder], pooled: set[str]) -> Holder | None:
    if leak.idle or leak.destroyed or leak.resource == "thread":  # No reference keeps these.
        return None
    if leak.resource == "device" and not leak.pool:  # An array's memory is in its framework's pool.
        holders = [holder for holder in holders if pooled.isdisjoint(holder.packages)]
    weighed = _by_weight(leak, holders)
    if weighed:
        return weighed
    wrappers = [holder for holder in holders if _wraps(holder, leak)]
    return min(wrappers, key=lambda h: (bool(h.capacity), h.kind == "native", -h.host_bytes), default=None)


def _weight(holder: Holder, leak: Leak) -> float:
    if leak.resource == "fd":
        return holder.descriptors
    if leak.resource == "device":
        in_blocks = holder.count * _MIN_POOL_BLOCK if leak.pool and holder.device_bytes else 0
        return max(holder.device_bytes, in_blocks)
    return holder.host_bytes if leak.resource in MEMORY else 0


def _by_weight(leak: Leak, holders: Sequence[Holder]) -> Holder | None:
    """A container with a bound is blamed only if nothing else accounts for what it leaves over."""
    rate = leak.per_iteration
    if not rate:
        return None
    fitting = [holder for holder in holders if 0 < _weight(holder, leak) <= _MAX_WEIGHT * rate]
    fitting.sort(key=lambda holder: abs(math.log(_weight(holder, leak) / rate)))
    bounded, endless = [h for h in fitting if h.capacity], [h for h in fitting if not h.capacity]
    rest = rate - sum(_weight(holder, leak) for holder in bounded)
    if sum(_weight(holder, leak) for holder in endless) >= _MIN_SHARE * max(rest, _MIN_REST * rate):
        return endless[0]
    return bounded[0] if rest <= (1 - _MIN_SHARE) / 2 * rate else None


def _wraps(holder: Holder, leak: Leak) -> bool:
    """Returns whether the holder's objects may own the leak, though Python cannot weigh what they own."""
    if leak.resource == "device" and holder.on_gpu and not holder.device_bytes:
        return True
    if leak.pool:
        return any(name in holder.packages for name in (leak.pool, *_POOL_PACKAGES.get(leak.pool, ())))
    if any(frame.library in holder.libraries for frame in leak.stack):
        return True
    return holder.has_finalizer and not holder.capacity


def holder_note(leaks: Sequence[Leak], holders: Sequence[Holder]) -> str:
    """Returns what the search adds to a result's reason, as sentences that each follow a space."""
    blamed = {leak.holder for leak in leaks if not leak.symptom_of}
    return "".join(
        _note(holder, is_blamed=holder.holder is not None and holder.holder in blamed)
        for holder in holders
        if leaks or holder.kind == "waiting"
    )


def _note(holder: Holder, *, is_blamed: bool) -> str:
    cycle = (holder.holder or "").removesuffix(" (reference cycle)")
    if holder.kind == "unsearched":
        return f" No holder was looked for, because {holder.why}."
    if holder.kind == "waiting":
        each = size(holder.device_bytes / max(1, holder.count))
        return (
            f" Dead objects in a reference cycle through `{cycle}` hold GPU memory ({each} in each "
            f"{holder.object}) until Python's cycle collector runs. Break the cycle to free it at once."
        )
    if not is_blamed:
        return ""
    if holder.kind == "uncollected":
        return (
            " The program keeps the cycle collector from freeing them: break the cycle, or call gc.collect()."
        )
    if holder.capacity:
        return f" The holder takes at most {holder.capacity:,} items, so it stops growing once it is full."
    if holder.autograd_nodes:
        return " The tensors keep their autograd graphs: use .detach() or .item()."
    return f" Each is kept through the {holder.within} that is stored there." if holder.within else ""


def held_by(leak: Leak, what: str) -> str | None:
    """Returns a clause for a leak that no container holds. `what` is its amount and its objects."""
    holder = leak.holder or ""
    if holder.startswith(NATIVE):
        call = holder.partition(", in ")[2]
        taker = f"Native code takes a reference in `{call}`" if call else "Native code takes a reference"
        return f"{taker} and never drops it. No Python object holds what is left: {what}"
    if holder.endswith(" (reference cycle)"):
        return f"Dead objects in a reference cycle through `{holder.rpartition(' (')[0]}` keep {what}"
    return None
