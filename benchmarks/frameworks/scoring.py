"""Grades a result against what its loop is known to do."""

from leakmatrix.model.units import amount

RATE_WITHIN = 0.05


def true_rate(loop, truth):
    return loop.rate or truth.get(loop.leaks)


def main_leak(loop, leaks):
    *pool, resource = loop.leaks.split()
    matching = (leak for leak in leaks if leak["resource"] == resource and not leak.get("idle"))
    return next((leak for leak in matching if leak.get("pool") == next(iter(pool), None)), None)


def grade(loop, truth, status, leaks):
    """Returns "right", or what is wrong. `leaks` are as in results.json."""
    if status not in ("clean", "bounded", "leak"):
        return status
    if not loop.leaks:
        own = truth.get(loop.framework_leaks, 0)  # This counter includes malloc's overhead.
        are_true = all(
            (leak["resource"], leak.get("pool")) == (loop.framework_leaks, None)
            and own / 2 < (leak["per_iteration"] or 0) <= own
            for leak in leaks
        )
        return "right" if are_true else "false alarm"
    leak = main_leak(loop, leaks)
    if not leak or leak.get("symptom_of"):
        return "miss"
    rate = true_rate(loop, truth)
    if not rate:
        return "no truth"
    if abs((leak["per_iteration"] or 0) / rate - 1) > RATE_WITHIN:
        return "wrong rate"
    if loop.line and loop.line not in (leak.get("python_line") or ""):
        return "wrong line"
    others = [
        "idle" if other.get("idle") else "driver" if other["resource"] == "device" else other["resource"]
        for other in leaks
        if other is not leak and (other["resource"] == "device" or not other.get("symptom_of"))
    ]
    is_one_story = not leak.get("pool") or others == ([loop.also] if loop.also else [])
    return "right" if is_one_story else f"other findings: {', '.join(others) or 'none'}"


def rates(loop, truth, leaks):
    """The true rate and the reported one, in words. For a tidy loop, the pool that grew most."""
    if not loop.leaks:
        pools = {name: rate for name, rate in truth.items() if " " in name}
        name = max(pools, key=pools.get, default=None)
        return amount(name.split()[-1], pools[name]) if name else "", ""
    leak, resource = main_leak(loop, leaks) or {}, loop.leaks.split()[-1]
    both = true_rate(loop, truth), leak.get("per_iteration")
    return tuple("" if rate is None else amount(resource, rate) for rate in both)
