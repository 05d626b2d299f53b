"""The self-checks of a run: an empty loop must come out clean, and a planted leak must be caught."""

from collections.abc import Sequence
from dataclasses import replace

from leakmatrix.execute.host import first_base_image_spec
from leakmatrix.execute.outcomes import Batch
from leakmatrix.model.results import Result
from leakmatrix.plan.jobs import Job
from leakmatrix.spec.cases import SELF_CHECK, bundled_case
from leakmatrix.spec.sections import BaseSection

_PLANTED = {
    "control_empty": None,
    "control_leak": ("heap", 4096),
    "control_device_leak": ("device", 512 << 10),
}
_NO_HOLDERS = {"LEAKMATRIX_HOLDERS": "off"}
"""A self-check is only held to its rate, and the search would double its time."""
_RATE_TOLERANCE = 0.1
"""Without CUPTI the planted device leak is weighed, and a gauge's rate is good to this."""


def control_batches(batches: Sequence[Batch]) -> list[Batch]:
    """The self-checks run on the base of the first job, and the GPU's check on each model that is used."""
    jobs = [job for batch in batches for job in batch.jobs if "leak" in job.case.settings.measure]
    if not jobs:
        return []
    base_spec = first_base_image_spec(jobs)
    base = BaseSection.model_construct(image=base_spec.image, parent=base_spec.parent)
    defaults = replace(
        jobs[0].defaults,
        base=jobs[0].defaults.base if base_spec.dockerfile else base,
        packages=(),
        axes=(),
        memory=None,
    )
    models = sorted({batch.gpu_model for batch in batches if batch.gpu_model})
    wanted = [("control_empty", None), ("control_leak", None), *(("control_device_leak", m) for m in models)]
    return [
        Batch(
            (
                Job(
                    replace(bundled_case(name, env=_NO_HOLDERS), name=SELF_CHECK + name), {}, {}, {}, defaults
                ),
            ),
            model,
        )
        for name, model in wanted
    ]


def is_self_check(result: Result) -> bool:
    return result.case.startswith(SELF_CHECK) and result.case.removeprefix(SELF_CHECK) in _PLANTED


def is_planted(case: str) -> bool:
    return bool(_PLANTED.get(case))


def gave_wrong_answer(result: Result) -> bool:
    """A control is held to its answer both as a self-check and when it is listed as a case."""
    name = result.case.removeprefix(SELF_CHECK)
    if name not in _PLANTED or result.status == "skipped":
        return False
    if not (planted := _PLANTED[name]):
        return result.status != "clean"
    rates = [leak.per_iteration or 0 for leak in result.leaks if leak.resource == planted[0]]
    return result.status != "leak" or not any(abs(rate / planted[1] - 1) < _RATE_TOLERANCE for rate in rates)
