"""Draws a job to the workers that have its components.

Dask sends a task to a worker that holds what the task depends on, and an idle worker may still take it over.
So a job depends on anchors: empty tasks on the preferred workers. `allow_other_workers` would be simpler,
but it also waives a task's resources, and with them the GPU model.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from leakmatrix.fleet.messages import Order
from leakmatrix.fleet.roster import Member, resources
from leakmatrix.stacks.cache import digest


class Anchors:
    def __init__(self, client: Any, members: Sequence[Member], held: Mapping[str, Sequence[str]]) -> None:
        """`held` names the components that each worker's host has, by the worker's address."""
        self._client, self._members = client, members
        self._held = {member.address: set(held.get(member.address, ())) for member in members}

    def __call__(self, order: Order) -> list[Any]:
        wanted, components = resources(gpu_model=order.batch.gpu_model), order.components
        able = [member for member in self._members if member.has(wanted)]
        if not components or len({member.host for member in able}) < 2:
            return []
        counts = {member.address: len(components & self._held[member.address]) for member in able}
        if not (
            most := max(counts.values())
        ):  # jobs with one stack stay together, so that few hosts fetch it
            return [self._anchor(order, [sorted(components), wanted], resources=wanted)]
        best = [address for address, count in counts.items() if count == most]
        if len(best) == len(able):
            return []
        return [self._anchor(order, address, workers=[address], allow_other_workers=True) for address in best]

    def _anchor(self, order: Order, name: object, **where: Any) -> Any:
        return self._client.submit(str, key=f"anchor-{digest(order.run, name)}", priority=2, **where)
