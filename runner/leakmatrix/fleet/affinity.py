"""Steers a job to the workers that already have its components.

Dask sends a task to a worker that holds what the task depends on, and an idle worker may still take it over.
So a job is made to depend on placeholders, which are empty tasks on the preferred workers.
`allow_other_workers` would be simpler, but it also waives a task's resources, and with them the GPU model.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from leakmatrix.fleet.messages import BatchRequest
from leakmatrix.fleet.resources import WorkerInfo, resources
from leakmatrix.stacks.cache import digest

_PLACEHOLDER_PRIORITY = 2
"""This is above the priority of self-checks and jobs, so that no placeholder waits behind one."""


class Affinity:
    def __init__(
        self, client: Any, workers: Sequence[WorkerInfo], cached: Mapping[str, Sequence[str]]
    ) -> None:
        """`cached` names the components that each worker's host has, by the worker's address."""
        self._client, self._workers = client, workers
        self._cached = {info.address: set(cached.get(info.address, ())) for info in workers}

    def __call__(self, request: BatchRequest) -> list[Any]:
        """Returns the placeholders that the request's task should depend on."""
        wanted, components = resources(gpu_model=request.batch.gpu_model), request.components
        able = [info for info in self._workers if info.has(wanted)]
        if not components or len({info.host for info in able}) < 2:
            return []
        counts = {info.address: len(components & self._cached[info.address]) for info in able}
        most = max(counts.values())
        if not most:  # Jobs with the same new stack stay together, so that few hosts fetch it.
            return [self._placeholder(request, [sorted(components), wanted], resources=wanted)]
        best = [address for address, count in counts.items() if count == most]
        if len(best) == len(able):
            return []
        return [
            self._placeholder(request, address, workers=[address], allow_other_workers=True)
            for address in best
        ]

    def _placeholder(self, request: BatchRequest, name: object, **where: Any) -> Any:
        return self._client.submit(
            str, key=f"affinity-{digest(request.run, name)}", priority=_PLACEHOLDER_PRIORITY, **where
        )
