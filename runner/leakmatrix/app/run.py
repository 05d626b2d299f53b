"""A run from start to end."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from leakmatrix.app.advisories import held_in
from leakmatrix.decide.advisories import warnings_for
from leakmatrix.execute.assemble import annotate, empty_run, with_results
from leakmatrix.execute.batches import divide
from leakmatrix.execute.controls import control_batches, is_self_check
from leakmatrix.execute.options import RunOptions
from leakmatrix.execute.outcomes import Outcome
from leakmatrix.execute.pool import HostPool, Pool
from leakmatrix.execute.suites import Collected, collect_tests
from leakmatrix.fleet import require_dask
from leakmatrix.model.results import Result, Run
from leakmatrix.plan.jobs import make_plan
from leakmatrix.render.outputs import write_reports
from leakmatrix.spec.matrix import Matrix
from leakmatrix.stacks.lock import Entries, lock_path, read_lock, write_lock
from leakmatrix.store.folder import RunFolder, Selection, StoredJob, open_run_folder
from leakmatrix.store.recent import earlier_runs

__all__ = ["Interrupted", "RunOptions", "run_matrix"]

_WRITING_SHARE = 0.05
"""The most time that rewriting results.json may take while a run goes on."""

log = logging.getLogger(__name__)

Progress = Callable[[Result, int, int], None]
"""Called with each new result, how many jobs are done, and how many there are."""


@dataclass
class Interrupted(KeyboardInterrupt):
    """The run was stopped; `run` is what it had measured and stored."""

    run: Run


def run_matrix(matrix: Matrix, options: RunOptions | None = None, progress: Progress | None = None) -> Run:
    """Measures a matrix, stores the run under `options.out`, and returns it."""
    options = options or RunOptions()
    locked = read_lock(lock_path(matrix.file), frozen=options.frozen, upgrade=options.upgrade)
    with open_run_folder(Path(options.out), resume=options.resume) as folder:
        selection = Selection.model_validate({"cases": options.cases, "only": options.only})
        selection = selection if selection.cases or selection.only else folder.selection()
        plan = make_plan(matrix, selection.cases, selection.only)
        for warning in warnings_for(held_in(plan)):
            log.warning("Advisory: %s", warning)
        collected = collect_tests(plan, lambda: _pool(options, locked))
        with closing(_pool(options, locked)) as pool:
            recorder = _Recorder(collected, options, folder, pool, bool(selection.cases or selection.only))
            folder.begin(recorder.run(), selection)
            try:
                recorder.measure(progress)
                return recorder.finish()
            except KeyboardInterrupt:
                with _undisturbed():
                    run = recorder.finish()
                    pool.close()
                raise Interrupted(run) from None


@contextmanager
def _undisturbed() -> Iterator[None]:
    """One request to stop often arrives twice: from the terminal, and from a wrapper that passes it on."""
    before = {stop: signal.signal(stop, signal.SIG_IGN) for stop in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)


def _pool(options: RunOptions, locked: Entries) -> Pool:
    if not options.scheduler:
        return HostPool(options, locked)
    require_dask()
    from leakmatrix.fleet.pool import FleetPool

    return FleetPool(options, locked)


class _Recorder:
    """Hands the jobs to the pool, and stores each result as it arrives."""

    def __init__(
        self, collected: Collected, options: RunOptions, folder: RunFolder, pool: Pool, is_narrowed: bool
    ) -> None:
        plan, failures = collected.plan, collected.failures
        self._plan, self._options, self._folder, self._pool = plan, options, folder, pool
        self._empty = empty_run(plan, folder.path.name, folder.started, is_narrowed)
        self._division = divide(plan.jobs, pool.gpu_models, pool.no_gpu_reason, folder.finished, failures)
        self._results = {key: annotate(r, plan, options) for key, r in self._division.settled.items()}
        self._kept_checks: list[str] = []
        self._about = {"engine": pool.engine, "engine_reason": pool.engine_reason}
        self._next_write = 0.0
        self._unstored: list[StoredJob] = []
        self._is_stored = True
        before = folder.before
        self._is_due = bool(
            self._division.batches or (self._division.resumed and not (before and before.complete))
        )
        if before:  # its self-checks stand for what is kept
            self._about = {"engine": before.engine, "engine_reason": before.engine_reason}
            self._results |= {result.id: result for result in before.controls}
            self._kept_checks = [result.id for result in before.controls]

    @property
    def _order(self) -> list[str]:
        return list(dict.fromkeys([*self._division.order, *self._kept_checks, *self._pool.check_ids]))

    def run(self) -> Run:
        complete = self._is_stored and not self._is_due and len(self._results) == len(self._order)
        run = self._empty.model_copy(update=self._about | {"complete": complete})
        return with_results(run, self._order, self._results)

    def measure(self, progress: Progress | None) -> None:
        batches = self._division.batches
        checks = control_batches([*batches, *self._division.resumed]) if self._options.controls else []
        is_due, self._is_due = self._is_due, False
        if not is_due or not (batches or checks):
            return
        self._pool.start(batches, checks)
        for check_id in self._pool.check_ids:
            self._results.pop(check_id, None)
        self._note_engine()
        log.info("Engine: %s. %s", self._pool.engine, self._pool.engine_reason)
        for outcome in self._pool.outcomes():
            result = outcome.result
            if not is_self_check(result):
                result = annotate(result, self._plan, self._options)
            self._results[result.id] = result
            self._note_engine()
            self._store(Outcome(result, outcome.samples))
            if progress:
                progress(result, len(self._results), len(self._order))

    def _note_engine(self) -> None:
        self._about = {"engine": self._pool.engine, "engine_reason": self._pool.engine_reason}

    def _store(self, outcome: Outcome) -> None:
        """A full disk loses nothing: the result stays in memory, and is written once there is room."""
        fingerprint = self._division.fingerprints.get(outcome.result.id, "")
        self._unstored.append(
            StoredJob(fingerprint=fingerprint, result=outcome.result, samples=outcome.samples)
        )
        try:
            self._store_jobs()
            if (started := time.monotonic()) >= self._next_write - 1:
                self._folder.write(self.run())
                self._next_write = (
                    max(started, self._next_write) + (time.monotonic() - started) / _WRITING_SHARE
                )
        except OSError as error:
            log.warning("A result could not be stored yet: %s.", error.strerror)

    def _store_jobs(self) -> None:
        while self._unstored:
            self._folder.add(self._unstored[0])
            del self._unstored[0]

    def finish(self) -> Run:
        options, run = self._options, self.run()
        if options.write_lock and not options.frozen and self._pool.learned:
            write_lock(lock_path(self._plan.matrix.file), self._pool.learned)
        try:
            self._store_jobs()
            self._folder.write(run)
            write_reports(run, self._folder.path, earlier_runs(run, Path(options.out)))
        except OSError as error:
            log.error(
                "%s could not be written: %s. Free space, then use --resume.",
                self._folder.path,
                error.strerror,
            )
            self._is_stored = False
            return self.run()
        return run
