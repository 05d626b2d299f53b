"""Hands a run's batches to the scheduler, with the files that they need."""

import pickle
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leakmatrix.execute.outcomes import Batch
from leakmatrix.fleet import worker
from leakmatrix.fleet.affinity import Affinity
from leakmatrix.fleet.connection import Connection
from leakmatrix.fleet.file_transfer import FileSet, pack, relocate
from leakmatrix.fleet.messages import SETTINGS, BatchRequest, RunSettings, metadata_key
from leakmatrix.fleet.resources import Resources, WorkerInfo, resources

_RETRIES = 2
"""A task that raises gets three tries in all, as a job does after a transient fault on one host."""
_SELF_CHECK_PRIORITY = 1
"""Jobs have priorities of 0 and below, so a host runs its self-checks first."""


@dataclass(eq=False)
class Task:
    batch: Batch
    host: str | None
    """The host that it must run on, if it is a self-check."""
    wanted: Resources
    future: Any


class Dispatcher:
    def __init__(self, connection: Connection, settings: RunSettings) -> None:
        self._connection, self._client = connection, connection.client
        self._run = uuid.uuid4().hex
        self._file_sets: dict[Path, FileSet] = {}
        self._lease = self._client.submit(str, key=metadata_key(self._run))
        self._publish(SETTINGS, pickle.dumps(settings))

    def _publish(self, name: str, value: object) -> None:
        self._connection.call(self._client.set_metadata, [metadata_key(self._run), name], value)

    def request(self, batch: Batch) -> BatchRequest:
        """Returns the request for a batch, and sends its files unless an earlier batch has sent them."""
        file_sets = {}

        def send(path: Path) -> Path:
            if path not in self._file_sets:
                file_set, files = pack(path)
                self._publish(file_set.name, files)
                self._file_sets[path] = file_set
            file_sets[path] = self._file_sets[path]
            return path

        return BatchRequest(
            self._run, Batch(tuple(relocate(j, send) for j in batch.jobs), batch.gpu_model), file_sets
        )

    def submit_check(self, batch: Batch, host: str) -> Task:
        return self._submit(self.request(batch), host, _SELF_CHECK_PRIORITY, [])

    def submit(self, requests: Sequence[BatchRequest], workers: Sequence[WorkerInfo]) -> list[Task]:
        """Submits the requests. The first one has the highest priority."""
        affinity = Affinity(self._client, workers, self._cached_components(requests, workers))
        # The placeholders are submitted first, or they would queue behind jobs.
        with_placeholders = [(request, affinity(request)) for request in requests]
        return [
            self._submit(request, None, -index, own) for index, (request, own) in enumerate(with_placeholders)
        ]

    def _cached_components(
        self, requests: Sequence[BatchRequest], workers: Sequence[WorkerInfo]
    ) -> dict[str, list[str]]:
        components = sorted({component for request in requests for component in request.components})
        addresses = [info.address for info in workers]
        return (
            self._connection.ask_workers(addresses, worker.cached_components, components)
            if components
            else {}
        )

    def _submit(
        self, request: BatchRequest, host: str | None, priority: int, placeholders: list[Any]
    ) -> Task:
        wanted = resources(host, request.batch.gpu_model)
        future = self._client.submit(
            worker.run_batch,
            pickle.dumps(request),
            *placeholders,
            key=f"{'check' if host else 'measure'}-{uuid.uuid4().hex}",
            resources=wanted,
            priority=priority,
            retries=_RETRIES,
        )
        return Task(request.batch, host, wanted, future)
