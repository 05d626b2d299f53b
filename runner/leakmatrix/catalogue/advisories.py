"""Looks releases up in advisories.json, which atlas/publish.py writes from the atlas's results."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name
from pydantic import TypeAdapter

from leakmatrix.model.record import Record
from leakmatrix.model.resources import Resource
from leakmatrix.model.versions import numbers

FILE = Path(__file__).with_name("advisories.json")
TOOLKIT = "cuda"
"""This axis holds many libraries, each with version numbers of its own."""

Held = tuple[str, str]
"""Something that a stack holds: the name of an axis, a pip project or a library file, and its version."""
Evidence = Literal["measured", "inferred", "possible"]
"""An `inferred` release lies between two that leak, and a `possible` one between a leak and a pass."""


class Release(Record):
    """One release that the atlas has measured."""

    version: str
    cuda: str | None = None
    """For a library that is a part of CUDA, the toolkit that has this release."""
    rates: dict[Resource, float] = {}
    """What each call leaks, the cause first. It is empty for a release that passes."""
    result: str
    """The id of its result in the atlas."""
    gpu: str | None = None
    driver: str | None = None
    confirmation: list[str] = []
    """What its repro bundle measured without leakmatrix."""


class Advisory(Record):
    """One call that leaks in a row of measured releases."""

    library: str
    call: str
    condition: str | None = None
    """A clause that says when the call leaks, if that is not always."""
    project: str
    """The pip project, without the part that names CUDA's major version."""
    axis: str
    file: str | None = None
    """The name of the file that has the call, up to ".so". A Python call has none."""
    driver_calls: list[str] = []
    """The CUDA calls whose objects are lost. Code that is written in Python has no other trace in a stack."""
    last_passing: Release | None = None
    releases: list[Release]
    fixed_in: Release | None = None

    @property
    def fix(self) -> str:
        """A sentence that names the first measured release without the leak."""
        if not (fixed := self.fixed_in):
            return "No measured release has a fix."
        return f"It is fixed in {self.library} {fixed.version}" + (
            f", of CUDA {fixed.cuda}." if fixed.cuda else "."
        )


@dataclass(frozen=True)
class Notice:
    """An advisory, and a release of the user's that it applies to."""

    advisory: Advisory
    evidence: Evidence
    version: str
    is_of_toolkit: bool
    """Whether `version` is that of CUDA, of which the library is a part."""
    releases: tuple[Release, ...]
    """The release itself if it was measured, and else the two around it."""


ADVISORIES = TypeAdapter(list[Advisory])


@cache
def advisories() -> list[Advisory]:
    return ADVISORIES.validate_json(FILE.read_bytes())


def project_family(project: str) -> str:
    """Returns nvidia-cudnn for nvidia_cudnn_cu12, since one release is built for several CUDA versions."""
    return re.sub(r"-cu\d+\b", "", canonicalize_name(project))


def api_name(symbol: str) -> str:
    """Returns nvJitLinkCreate for __nvJitLinkCreate_12_0, and cublasCreate for cublasCreate_v2."""
    return re.sub(r"^_+|(_v?\d+)+$", "", symbol)


def notices(held: Iterable[Held]) -> list[Notice]:
    """Returns each advisory that applies, once for each release. The first name for a release is kept."""
    names = {name for each in advisories() for name in (each.axis, each.project, each.file)}
    held = [(project_family(name), version) for name, version in dict.fromkeys(held)]
    held = [(name, version) for name, version in held if name in names and numbers(version)]
    found: list[Notice] = []
    for advisory in advisories():
        for name, version in held:
            notice = _notice(advisory, name, version)
            if notice and not any(_repeats(notice, earlier) for earlier in found):
                found.append(notice)
    return found


def _repeats(notice: Notice, earlier: Notice) -> bool:
    if notice.advisory is not earlier.advisory or notice.releases != earlier.releases:
        return False
    pairs = zip(numbers(notice.version), numbers(earlier.version), strict=False)
    return notice.is_of_toolkit != earlier.is_of_toolkit or all(a == b for a, b in pairs)


def _notice(advisory: Advisory, name: str, version: str) -> Notice | None:
    """A short version means the newest release of its series, as it does in a matrix file."""
    if name not in (advisory.axis, advisory.project, advisory.file):
        return None
    is_of_toolkit, asked = name == TOOLKIT, numbers(version)
    measured = filter(None, [advisory.last_passing, *advisory.releases, advisory.fixed_in])
    places = [(numbers((is_of_toolkit and r.cuda) or r.version)[: len(asked)], r) for r in measured]
    same = [release for place, release in places if place == asked][-1:]
    before = [release for place, release in places if place < asked][-1:]
    after = [release for place, release in places if place > asked][:1]
    nearest = same or (before + after if before and after else [])
    leaking = [release for release in nearest if release.rates]
    if not leaking:
        return None
    evidence: Evidence = "measured" if same else "inferred" if leaking == nearest else "possible"
    return Notice(advisory, evidence, version, is_of_toolkit, tuple(nearest))
