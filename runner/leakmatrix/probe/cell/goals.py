"""Turns a goal's limits into amounts."""

from typing import Dict

from .messages import protocol, resources


def allowed_growth(goal: protocol.Goal, free: Dict[resources.Resource, int]) -> Dict[resources.Resource, int]:
    """Returns how much of each resource the case may take, given how much was free at its start."""
    allowed = {name: int(free[name] * share) for name, share in goal.share_of_free.items() if name in free}
    allowed.update(goal.max_growth)
    return allowed
