"""Measures one batch on this host. Whatever goes wrong with a job becomes that job's result."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from leakmatrix.engines.gpus import Gpu, require_present
from leakmatrix.execute.cell import OpenCell, open_cell
from leakmatrix.execute.host import Host, skip_reason
from leakmatrix.execute.loaded import check_loaded
from leakmatrix.execute.locks import turn
from leakmatrix.execute.outcomes import Outcome, case_digest, from_error, make_result
from leakmatrix.measurements.endings import NOT_APPLICABLE, failure, last_line
from leakmatrix.measurements.leak import recording as leak_pass
from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.measurements.timing.recording import Stopwatch, time_cells
from leakmatrix.measurements.timing.statistics import summarize_rounds
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError, TransientError
from leakmatrix.model.redact import redact
from leakmatrix.model.samples import Samples
from leakmatrix.model.units import duration
from leakmatrix.plan.jobs import Job

log = logging.getLogger(__name__)


def measure(host: Host, jobs: Sequence[Job], gpu: Gpu | None, report: Callable[[Outcome], None]) -> None:
    """Reports one outcome for each job. A passing fault gets two more tries."""
    for pause in (*TransientError.pauses_s, None):
        again = []
        for job, outcome in _attempt(host, jobs, gpu):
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
    samples: Samples | None = None
    stopwatch: Stopwatch | None = None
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
    """Cells are started and cases built while another job has the GPU."""
    batch = [_Work(job) for job in jobs]
    with ExitStack() as cells:
        for work in batch:
            with _guarded(work), turn():
                if reason := skip_reason(work.job, gpu, host.arch):
                    raise NotApplicableError(reason)
                work.cell = cells.enter_context(open_cell(host, host.prepare(work.job), gpu))
            if work.cell and "leak" in work.cell.settings.measure:
                with _guarded(work), turn(gpu):
                    started = time.monotonic()
                    work.samples = leak_pass.record(work.cell)
                    work.seconds = time.monotonic() - started
            if work.cell and not work.error and "timing" in work.cell.settings.measure:
                work.stopwatch = Stopwatch(work.cell)
        if watches := [work.stopwatch for work in batch if work.stopwatch]:
            with _guarded(*(work for work in batch if work.stopwatch)), turn(gpu, alone=True):
                time_cells(watches, gpu)
        for work in batch:
            outcome = None
            with _guarded(work), turn():
                if gpu:
                    require_present(gpu)  # else its loss would be blamed on the case
                outcome = None if work.error else _conclude(host, work, gpu)
            yield work.job, outcome or from_error(work.job, gpu, work.error or LeakmatrixError("No result"))


def _conclude(host: Host, work: _Work, gpu: Gpu | None) -> Outcome:
    assert work.cell
    fields: dict[str, Any] = {}
    libraries: set[str] = set()
    samples = None
    if work.samples:
        samples = Samples.model_validate(_redacted(work.samples.model_dump(), work.cell.settings.env))
        libraries.update(path for recording in work.samples.recordings for path in recording.libraries)
        fields = vars(judge(samples, work.cell.settings.tolerance)) | {
            "log": samples.recordings[-1].ending.log
        }
    if watch := work.stopwatch:
        libraries |= watch.libraries
        fields |= _timing_fields(watch, fields)
    loaded = check_loaded(host, work.cell, libraries)
    reported = {library.axis: library.version for library in loaded if library.axis and library.version}
    stack = work.cell.prepared.stack
    result = make_result(
        work.job,
        gpu,
        **fields,
        measured=work.cell.settings.measure if fields["status"] not in ("skipped", "error") else [],
        versions=stack.versions | {axis: reported[axis] for axis in stack.in_image if axis in reported},
        loaded=loaded,
        host=host.name,
        case_digest=case_digest(work.job.case),
        seconds=round(work.seconds, 3),
    )
    return Outcome(result, samples)


def _redacted(value: Any, env: dict[str, str]) -> Any:
    """The samples with credentials taken out of every text that the case wrote."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_redacted(item, env) for item in value]
    if not isinstance(value, dict):
        return value
    cleaned = {key: _redacted(item, env) for key, item in value.items()}
    cleaned |= {
        key: redact(value[key], env) for key in ("log", "python_line", "descriptor") if value.get(key)
    }
    return cleaned | (
        {"errors": [redact(line, env) for line in value["errors"]]} if "errors" in value else {}
    )


def _timing_fields(watch: Stopwatch, leak: dict[str, Any]) -> dict[str, Any]:
    """What the rounds add to the leak verdict, if there is one. A finding of that verdict stands."""
    stands = leak.get("status") in ("leak", "failed", "skipped", "error")
    if watch.error and not stands:
        raise watch.error
    if problem := failure(watch.ending):
        skipped = watch.ending.code == NOT_APPLICABLE
        status, reason = ("skipped", last_line(watch.ending) or problem) if skipped else ("failed", problem)
        return {} if stands else {"status": status, "reason": reason, "log": watch.ending.log}
    timing = summarize_rounds(watch.rounds)
    if timing:
        told = f"A step takes {duration(timing.median_s)}, and the first {duration(timing.first_call_s)}."
    else:
        causes = " and ".join(sorted({each.disturbance for each in watch.rounds if each.disturbance}))
        told = f"It could not be timed, because {causes or watch.error}. Run it again on a quiet GPU."
    status = leak.get("status", "clean") if timing or stands else "inconclusive"
    reason = f"{leak['reason']} {told}" if leak else f"{told} Leaks were not measured."
    return {"status": status, "reason": reason, "timing": timing, "log": leak.get("log", watch.ending.log)}
