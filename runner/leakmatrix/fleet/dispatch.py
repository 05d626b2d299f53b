"""Hands a run's batches to the scheduler, with the files that they need."""

import pickle
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leakmatrix.execute.outcomes import Batch
from leakmatrix.fleet import worker
from leakmatrix.fleet.affinity import Anchors
from leakmatrix.fleet.connection import Connection
from leakmatrix.fleet.file_transfer import Parcel, pack, relocate
from leakmatrix.fleet.messages import SETTINGS, Order, Settings, shelf
from leakmatrix.fleet.roster import Member, Resources, resources

_RETRIES = 2


@dataclass(eq=False)
class Task:
    batch: Batch
    host: str | None
    """Where it must run, if it is a self-check."""
    wanted: Resources
    future: Any


class Dispatcher:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection, self._client = connection, connection.client
        self._run = uuid.uuid4().hex
        self._parcels: dict[Path, Parcel] = {}
        self._lease = self._client.submit(str, key=shelf(self._run))
        self._shelve(SETTINGS, pickle.dumps(settings))

    def _shelve(self, name: str, value: object) -> None:
        self._connection.call(self._client.set_metadata, [shelf(self._run), name], value)

    def order(self, batch: Batch) -> Order:
        """Sends the batch's files, unless an earlier batch has."""
        parcels = {}

        def send(path: Path) -> Path:
            if path not in self._parcels:
                parcel, files = pack(path)
                self._shelve(parcel.name, files)
                self._parcels[path] = parcel
            parcels[path] = self._parcels[path]
            return path

        return Order(self._run, Batch(tuple(relocate(j, send) for j in batch.jobs), batch.gpu_model), parcels)

    def submit_check(self, batch: Batch, host: str) -> Task:
        return self._submit(self.order(batch), host, 1, [])

    def submit(self, orders: Sequence[Order], members: Sequence[Member]) -> list[Task]:
        """The first order has the highest priority."""
        anchors = Anchors(self._client, members, self._holdings(orders, members))
        anchored = [(order, anchors(order)) for order in orders]  # first, or they would queue behind jobs
        return [self._submit(order, None, -index, own) for index, (order, own) in enumerate(anchored)]

    def _holdings(self, orders: Sequence[Order], members: Sequence[Member]) -> dict[str, list[str]]:
        components = sorted({component for order in orders for component in order.components})
        addresses = [member.address for member in members]
        return self._connection.ask_workers(addresses, worker.held, components) if components else {}

    def _submit(self, order: Order, host: str | None, priority: int, anchors: list[Any]) -> Task:
        wanted = resources(host, order.batch.gpu_model)
        future = self._client.submit(
            worker.carry_out,
            pickle.dumps(order),
            *anchors,
            key=f"{'check' if host else 'measure'}-{uuid.uuid4().hex}",
            resources=wanted,
            priority=priority,
            retries=_RETRIES,
        )
        return Task(order.batch, host, wanted, future)
