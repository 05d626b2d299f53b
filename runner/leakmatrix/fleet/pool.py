"""Runs batches on a fleet, and makes sure that each job gets exactly one outcome."""

import queue
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from distributed import KilledWorker

from leakmatrix.execute.host import first_base_image_spec
from leakmatrix.execute.options import RunOptions
from leakmatrix.execute.outcomes import Batch, Outcome, case_digest, from_error
from leakmatrix.fleet.connection import Connection, fleet_timeout_s
from leakmatrix.fleet.dispatch import Dispatcher, Task
from leakmatrix.fleet.messages import BatchReply, RunSettings
from leakmatrix.fleet.resources import WorkerInfo, resources
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError, UsageError
from leakmatrix.stacks.lock import Entries

_WORKER_POLL_S = 1
"""Polling this often finds new and lost workers promptly, and costs the scheduler little."""


class FleetPool:
    def __init__(self, options: RunOptions, locked: Entries) -> None:
        assert options.scheduler
        if options.gpus is not None:
            raise UsageError("--gpus chooses among this host's GPUs", "Give it to `leakmatrix worker`.")
        self._options, self._locked = options, locked
        self._connection = Connection(options.scheduler)
        try:
            self._connection.require_same_build()
            self._workers = self._connection.await_workers()
        except BaseException:
            self.close()
            raise
        self.gpu_models: Sequence[str] = sorted({m.gpu_model for m in self._workers if m.gpu_model})
        self.no_gpu_reason = "No worker of the fleet has a GPU."
        self.engine, self.engine_reason = options.engine, "Each worker has its own."
        self.learned: Entries = {}
        self.check_ids: list[str] = []
        self._engines: dict[str, str] = {}
        self._pending: dict[Task, float] = {}
        """The time at which each task last had a worker that could take it."""
        self._done: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self._unsent: list[Outcome] = []

    def start(self, batches: Sequence[Batch], checks: Sequence[Batch]) -> None:
        base_spec = first_base_image_spec([job for batch in [*checks, *batches] for job in batch.jobs])
        self._dispatcher = Dispatcher(self._connection, RunSettings(self._options, self._locked, base_spec))
        self._checks = checks
        requests = []
        for batch in batches:
            try:
                requests.append(self._dispatcher.request(batch))
            except (LeakmatrixError, OSError) as error:
                self._unsent += _failed(batch, error)
        self._check_new_hosts(self._workers)
        for task in self._dispatcher.submit(requests, self._workers):
            self._await(task)

    def _await(self, task: Task) -> None:
        self._pending.setdefault(task, time.monotonic())
        task.future.add_done_callback(lambda _: self._done.put(task))

    def _check_new_hosts(self, workers: Sequence[WorkerInfo]) -> None:
        """Submits the self-checks to each host that has not had them, including one that joins late."""
        for info in workers:
            for check in self._checks:
                job = replace(check.jobs[0], cell={"host": info.host})
                fits = info.has(resources(gpu_model=check.gpu_model))
                if fits and job.id(check.gpu_model) not in self.check_ids:
                    self.check_ids.append(job.id(check.gpu_model))
                    self._await(self._dispatcher.submit_check(Batch((job,), check.gpu_model), info.host))

    def outcomes(self) -> Iterator[Outcome]:
        yield from self._unsent
        next_poll = time.monotonic() + _WORKER_POLL_S
        while self._pending:
            try:
                yield from self._collect(self._done.get(timeout=max(0, next_poll - time.monotonic())))
            except queue.Empty:
                yield from self._poll_workers()
                next_poll = time.monotonic() + _WORKER_POLL_S

    def _collect(self, task: Task) -> list[Outcome]:
        if task not in self._pending:
            return []
        try:
            reply: BatchReply | None = self._connection.result(task.future)
        except KilledWorker:
            remedy = "Look at the workers' logs, then finish the run with --resume."
            return self._give_up(task, LeakmatrixError("Each worker that took this job died", remedy))
        except Exception as error:
            return self._give_up(task, error)
        if not reply:  # Its result was lost, so Dask runs it again.
            self._await(task)
            return []
        self._forget(task)
        self._merge_reply(reply)
        return [_as_on_this_host(outcome, task.batch) for outcome in reply.outcomes]

    def _merge_reply(self, reply: BatchReply) -> None:
        for section, entries in reply.learned.items():
            self.learned[section] = entries | self.learned.get(section, {})
        self._engines.setdefault(reply.engine, reply.engine_reason)
        self.engine = " and ".join(sorted(self._engines))
        self.engine_reason = " ".join(reason for _, reason in sorted(self._engines.items()))

    def _poll_workers(self) -> Iterator[Outcome]:
        """Gives up on the tasks that no worker can take, which Dask would keep for ever."""
        try:
            workers, now = self._connection.workers(), time.monotonic()
        except LeakmatrixError as error:
            for task in list(self._pending):
                yield from self._give_up(task, error)
            return
        self._check_new_hosts(workers)
        kinds = {tuple(task.wanted): task.wanted for task in self._pending}
        served = {kind for kind, wanted in kinds.items() if any(info.has(wanted) for info in workers)}
        for task, since in list(self._pending.items()):
            if tuple(task.wanted) in served:
                self._pending[task] = now
            elif now - since > fleet_timeout_s():
                yield from self._give_up(task, _no_worker(task))

    def _give_up(self, task: Task, error: Exception) -> list[Outcome]:
        self._forget(task)
        return _failed(task.batch, error)

    def _forget(self, task: Task) -> None:
        """Releases a task, or Dask would run it again if the worker that holds its result died."""
        del self._pending[task]
        task.future.release()

    def close(self) -> None:
        self._connection.close()


def _no_worker(task: Task) -> LeakmatrixError:
    if task.host:
        return NotApplicableError(f"{task.host} left the fleet before this self-check.")
    kind = f"worker with the GPU {task.batch.gpu_model}" if task.batch.gpu_model else "worker"
    remedy = "Check the workers' logs and nvidia-smi, start them again, and finish the run with --resume."
    return LeakmatrixError(f"The fleet has no {kind} left", remedy)


def _failed(batch: Batch, error: Exception) -> list[Outcome]:
    """Returns an error for each job.

    The jobs never reached a GPU, but their results name the batch's model.
    """
    outcomes = []
    for job in batch.jobs:
        model = {"id": job.id(batch.gpu_model), "gpu": batch.gpu_model}
        outcomes.append(Outcome(from_error(job, None, error).result.model_copy(update=model)))
    return outcomes


def _as_on_this_host(outcome: Outcome, batch: Batch) -> Outcome:
    """Restores the runner's case digest. It covers an ONNX model's path, which differs on a worker."""
    case = batch.jobs[0].case
    if not case.settings.onnx or not outcome.result.case_digest:
        return outcome
    return replace(outcome, result=outcome.result.model_copy(update={"case_digest": case_digest(case)}))
