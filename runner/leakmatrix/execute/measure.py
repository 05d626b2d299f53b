"""Measures one batch on this host. Whatever goes wrong with a job becomes that job's result."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from leakmatrix.drivers.registry import driver_for
from leakmatrix.engines.gpus import Gpu, require_present
from leakmatrix.execute.advisories import with_advisories
from leakmatrix.execute.cell import OpenCell, open_cell
from leakmatrix.execute.host import Host, skip_reason
from leakmatrix.execute.loaded import check_loaded
from leakmatrix.execute.locks import turn
from leakmatrix.execute.outcomes import Outcome, case_digest, from_error, make_result
from leakmatrix.execute.symbols import symbolizer
from leakmatrix.measurements.api import Measurement
from leakmatrix.measurements.registry import measurements_named
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError, TransientError
from leakmatrix.model.redact import redact
from leakmatrix.model.results import Result
from leakmatrix.plan.jobs import Job
from leakmatrix.probe.protocol import ListPackages, ListTests
from leakmatrix.spec.suites import cases_of

log = logging.getLogger(__name__)


def measure(host: Host, jobs: Sequence[Job], gpu: Gpu | None, report: Callable[[Outcome], None]) -> None:
    """Reports one outcome for each job. A transient fault gets two more tries."""
    case = jobs[0].case
    is_shared = case.test and not any(kind.runs_alone for kind in measurements_named(case.settings.measure))
    attempt = _collect if case.is_suite else _attempt_tests if is_shared else _attempt
    for pause in (*TransientError.pauses_s, None):
        again = []
        for job, outcome in attempt(host, jobs, gpu):
            if outcome.retryable and pause:
                again.append(job)
                log.info("%s will be tried again: %s", job.case.name, outcome.result.reason)
            elif not host.stopping.is_set():
                report(outcome)
        if not (jobs := again) or host.stopping.wait(pause):
            return


@dataclass
class _Work:
    job: Job
    cell: OpenCell | None = None
    measurements: list[Measurement] = field(default_factory=list)
    seconds: float = 0
    error: Exception | None = None


@contextmanager
def _guarded(*affected: _Work) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.debug("A job failed", exc_info=True)
        for work in affected:
            work.error = error


def _attempt(host: Host, jobs: Sequence[Job], gpu: Gpu | None) -> Iterator[tuple[Job, Outcome]]:
    """Cells are started and cases built while another job has the GPU. A batch's jobs share one case."""
    batch = [_Work(job) for job in jobs]
    kinds = measurements_named(jobs[0].case.settings.measure)
    with ExitStack() as cells:
        for work in batch:
            with _guarded(work), turn():
                work.cell = cells.enter_context(_open(host, work.job, gpu))
            for kind in (kind for kind in kinds if not kind.runs_alone):
                _record(host, kind, [work], gpu)
        for kind in (kind for kind in kinds if kind.runs_alone):
            _record(host, kind, batch, gpu)
        for work in batch:
            with turn():
                outcome = _outcome(host, work, gpu)
            yield work.job, outcome


def _open(host: Host, job: Job, gpu: Gpu | None) -> AbstractContextManager[OpenCell]:
    if reason := skip_reason(job, gpu, host.arch):
        raise NotApplicableError(reason)
    return open_cell(host, host.prepare(job), gpu)


def _outcome(host: Host, work: _Work, gpu: Gpu | None) -> Outcome:
    with _guarded(work):
        if gpu:
            require_present(gpu)  # Otherwise its loss would be blamed on the case.
        if not work.error:
            return _conclude(host, work, gpu)
    return from_error(work.job, gpu, work.error or LeakmatrixError("No result"))


def _collect(host: Host, jobs: Sequence[Job], gpu: Gpu | None) -> Iterator[tuple[Job, Outcome]]:
    """The outcome of a suite's job lists its tests."""
    for job in jobs:
        try:
            with ExitStack() as stack:
                with turn():
                    cell = stack.enter_context(_open(host, job, gpu))
                with turn(gpu):
                    names = cell.session.ask(ListTests(path=job.case.source or ".")).names
            if not cases_of(job.case, names):
                remedy = "Check it with `pytest --collect-only`; tests are functions named test_*."
                raise LeakmatrixError(f"pytest finds no tests in {job.case.name}", remedy)
            outcome = Outcome(make_result(job, gpu, status="skipped", reason=""), tests=tuple(names))
        except Exception as error:
            outcome = from_error(job, gpu, error)
        yield job, outcome


def _attempt_tests(host: Host, jobs: Sequence[Job], gpu: Gpu | None) -> Iterator[tuple[Job, Outcome]]:
    """The tests share a cell and a process, which keeps the GPU between them. After an error both are new."""
    waiting = [_Work(job) for job in jobs]
    files = {name for job in jobs for name in (job.case.source or "", *job.case.also_reads)}
    together = replace(jobs[0], case=replace(jobs[0].case, also_reads=tuple(sorted(files))))
    while waiting and not host.stopping.is_set():
        with ExitStack() as stack:
            cell = None
            with _guarded(*waiting), turn():
                cell = stack.enter_context(_open(host, together, gpu))
            stack.enter_context(turn(gpu))
            while waiting:
                tests = [each.job.case.test or "" for each in waiting]
                work = waiting.pop(0)
                work.cell = cell and replace(cell, tests=tests)
                for kind in measurements_named(work.job.case.settings.measure):
                    _record(host, kind, [work], gpu, _no_turn)
                yield work.job, _outcome(host, work, gpu)
                if cell and work.error:
                    break


def _no_turn(*_: object, **__: object) -> AbstractContextManager[None]:
    """The caller has the turn already, and would wait for itself."""
    return nullcontext()


def _record(
    host: Host,
    kind: type[Measurement],
    batch: Sequence[_Work],
    gpu: Gpu | None,
    turn: Callable[..., AbstractContextManager[None]] = turn,
) -> None:
    ready = [(work, kind(work.cell)) for work in batch if work.cell and not work.error]
    if not ready:
        return
    with _guarded(*(work for work, _ in ready)), turn(gpu, alone=kind.runs_alone):
        started = time.monotonic()
        kind.record([measurement for _, measurement in ready], gpu)
        for work, measurement in ready:
            work.measurements.append(measurement)
            work.seconds += (time.monotonic() - started) / len(ready)
    # The GPU is free again, and no later process has yet removed a program that the case built.
    for work, measurement in ready:
        if work.cell and measurement.samples and not work.error:
            with _guarded(work), turn():
                measurement.samples = symbolizer(host, work.cell).resolve(measurement.samples)


def _conclude(host: Host, work: _Work, gpu: Gpu | None) -> Outcome:
    assert work.cell
    result = make_result(work.job, gpu, status="clean", reason="")
    for measurement in work.measurements:
        result = measurement.judge(result)
    result = driver_for(work.cell).reword(result)
    libraries = sorted({path for each in work.measurements for path in each.libraries})
    loaded = check_loaded(host, work.cell, libraries)
    with_python = work.job.case.kind in ("python", "command")
    packages = work.cell.session.ask(ListPackages(libraries=libraries, with_python=with_python)).versions
    reported = {library.axis: library.version for library in loaded if library.axis and library.version}
    stack, settings = work.cell.prepared.stack, work.cell.settings
    update = {
        "reason": redact(result.reason, settings.env),
        "log": redact(result.log, settings.env),
        "measured": settings.measure if result.status not in ("skipped", "error") else [],
        "versions": stack.versions | {axis: reported[axis] for axis in stack.in_image if axis in reported},
        "packages": packages,
        "loaded": loaded,
        "host": host.name,
        "case_digest": case_digest(work.job.case),
        "seconds": round(work.seconds, 3),
    }
    samples = next((each.samples for each in work.measurements if each.samples), None)
    return Outcome(with_advisories(Result.model_validate(dict(result) | update)), samples)
