"""Turns the atlas's results into advisories."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from leakmatrix.catalogue.advisories import TOOLKIT, Advisory, Release, api_name, project_family
from leakmatrix.measurements.leak.compare import causes
from leakmatrix.measurements.leak.holders import NATIVE
from leakmatrix.model.resources import ON_GPU
from leakmatrix.model.results import Leak, Result, outcome_of
from leakmatrix.model.versions import sort_key

Confirmation = Callable[[Result], list[str]]


@dataclass(frozen=True)
class Subject:
    """A case of the atlas that is no control, and the library that it is about."""

    case: str
    library: str
    project: str
    axis: str
    condition: str | None = None

    def version(self, result: Result) -> str:
        """A library that did not come as a wheel has its axis's version."""
        found = (v for name, v in result.packages.items() if project_family(name) == self.project)
        return next(found, result.versions[self.axis])

    def results(self, results: Sequence[Result]) -> list[Result]:
        """Returns its results that leak or pass, oldest release first."""
        own = [r for r in results if r.case == self.case and outcome_of(r) in ("leak", "pass")]
        return sorted(own, key=lambda result: sort_key(result.versions[self.axis]))


def advisories_of(
    subject: Subject, results: Sequence[Result], confirmation: Confirmation
) -> Iterator[Advisory]:
    """Yields one advisory for each row of releases in which one call leaks.

    A leak that is not confirmed, or was not traced to a call, counts as not measured. So does a pass that
    would have missed the leak.
    """
    measured = [
        result
        for result in subject.results(results)
        if result.status != "leak"
        or (confirmation(result) and all(_call(leak, subject)[0] for leak in causes(result)))
    ]
    by_call: dict[str, list[Leak]] = {}
    for leak in (leak for result in measured for leak in causes(result)):
        by_call.setdefault(_call(leak, subject)[0], []).append(leak)
    loaded = {each.library.partition(".so")[0] for result in measured for each in result.loaded}
    for call, own in by_call.items():
        # Programs load libcudnn, which passes the call on to libcudnn_graph. A stack may show either.
        file = _call(own[0], subject)[1]
        front = min((name for name in loaded if file and file.startswith(f"{name}_")), default=file)
        releases = [
            _release(subject, result, own, confirmation)
            for result in measured
            if any(leak in own for leak in result.leaks) or _would_have_shown(result, own)
        ]
        rows = [[], *(list(row) for _, row in groupby(releases, lambda release: bool(release.rates))), []]
        for before, row, after in zip(rows, rows[1:], rows[2:], strict=False):
            if row[0].rates:
                yield Advisory(
                    library=subject.library,
                    call=call,
                    condition=subject.condition,
                    project=subject.project,
                    axis=subject.axis,
                    file=front,
                    driver_calls=sorted({leak.call for leak in own if leak.call and leak.resource in ON_GPU}),
                    last_passing=before[-1] if before else None,
                    releases=row,
                    fixed_in=after[0] if after else None,
                )


def _call(leak: Leak, subject: Subject) -> tuple[str, str | None]:
    """Returns the call through which the case entered the library, and for a C function its file.

    The call is empty if the leak names none.
    """
    inside = [f for f in leak.stack if f.package and project_family(f.package.split()[0]) == subject.project]
    entry = inside[-1] if inside and inside[-1].library.startswith("lib") else None
    file = entry.library.partition(".so")[0] if entry else None
    if entry and entry.function:
        return leak.created_by or api_name(entry.function), file
    if (leak.holder or "").startswith(f"{NATIVE}, in "):
        return (leak.holder or "").partition(", in ")[2], None
    if on_line := re.search(r"([\w.]+)\(", leak.python_line or ""):
        return on_line[1], file
    return "", None


def _would_have_shown(result: Result, leaks: Sequence[Leak]) -> bool:
    return all(result.limits.get(leak.resource, float("inf")) < leak.quantity for leak in leaks)


def _release(
    subject: Subject, result: Result, of_call: Sequence[Leak], confirmation: Confirmation
) -> Release:
    own = [leak for leak in result.leaks if leak in of_call]
    own += [leak for leak in result.leaks if leak.symptom_of in {cause.resource for cause in own}]
    return Release(
        version=subject.version(result),
        cuda=result.versions[TOOLKIT] if subject.axis == TOOLKIT else None,
        rates={leak.resource: float(f"{leak.quantity:.4g}") for leak in own},
        result=result.id,
        gpu=result.gpu,
        driver=result.driver,
        confirmation=confirmation(result) if own else [],
    )
