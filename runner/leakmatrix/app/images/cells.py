"""Chooses the cells that `build` makes images of, and names the images."""

import re
from collections.abc import Sequence
from dataclasses import replace

from leakmatrix.catalogue.sources import fill
from leakmatrix.model.errors import UsageError
from leakmatrix.model.versions import Selector
from leakmatrix.plan.jobs import Job, make_plan
from leakmatrix.spec.matrix import Matrix
from leakmatrix.stacks.cache import digest

_MAX_TAG_WORDS_CHARS = 110
"""Docker allows 128 characters in a tag, and the digest needs some of them."""

_REFERENCE = re.compile(r"([\w.-]+(:\d+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*:\w[\w.-]{0,127}", re.ASCII)


def jobs_by_cell(matrix: Matrix, cases: Sequence[str], only: Selector) -> list[list[Job]]:
    """Groups the jobs by cell. A cell here has every axis that any chosen case needs."""
    chosen = make_plan(matrix, cases, only).cases
    needs = tuple(axis for axis in matrix.axes if any(axis in case.needs for case in chosen))
    widened = replace(matrix, cases=[replace(case, needs=needs) for case in chosen])
    groups: dict[tuple[str, ...], list[Job]] = {}
    for job in make_plan(widened, (), only).jobs:
        groups.setdefault(tuple(job.cell.values()), []).append(job)
    return list(groups.values())


def tags(jobs: Sequence[Job], pattern: str | None) -> list[str]:
    """Returns a tag for each job's cell. {AXIS} in the pattern stands for that axis's version."""
    found = [_tag(job, pattern or "leakmatrix-cell", alone=bool(pattern) and len(jobs) == 1) for job in jobs]
    for tag in found:
        if not _REFERENCE.fullmatch(tag):
            raise UsageError(f"{tag!r} is not an image name", "Write it like cells:cuda{cuda}.")
    if len(set(found)) < len(found):
        remedy = "Put {AXIS} in it, give only a repository, or choose one cell with --only."
        raise UsageError(f"--tag {pattern} gives several cells the same name", remedy)
    return found


def _tag(job: Job, pattern: str, *, alone: bool) -> str:
    tag = fill(pattern, {axis: _word(version) for axis, version in job.cell.items()})
    if ":" in tag.rpartition("/")[2]:
        return tag
    if alone:
        return f"{tag}:latest"
    words = "_".join(_word(f"{axis}-{version}") for axis, version in job.cell.items())[:_MAX_TAG_WORDS_CHARS]
    return f"{tag}:{words or 'cell'}-{digest(job.cell, job.defaults.base, job.defaults.packages)[:8]}"


def _word(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text, flags=re.ASCII)
