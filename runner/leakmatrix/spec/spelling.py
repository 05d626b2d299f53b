"""Normalises the spelling of published versions, and recognises common typing mistakes in them."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from leakmatrix.catalogue.components import Component, catalogue
from leakmatrix.model.suggestions import closest
from leakmatrix.model.versions import LATEST, clauses, is_floating, numbers, select


def published(text: str) -> str | None:
    """Returns the standard spelling of a release, a series, a range or `latest`, or else None."""
    if text.lower() == LATEST:
        return LATEST
    if not clauses(text) or re.search(r"-\d", text):
        return None
    try:
        if is_floating(text):
            SpecifierSet(text)
            return text
        Version(version := re.sub(r"^[vV]|\.[*xX]$", "", text))
    except (InvalidSpecifier, InvalidVersion):
        return None
    return version


def version_hint(text: str, listed: Collection[str] = ()) -> str:
    """Suggests what the writer of an invalid version probably meant."""
    found = re.findall(r"[0-9]+(?:\.[0-9]+)*", text)
    if len(found) == 2 and re.search(r"\d *(-|\.\.|to) *\d+\.", text):
        return f'For a range write ">={found[0]},<={found[1]}".'
    if len(found) > 1 and all("." in version for version in found) and not is_floating(text):
        return f"Did you mean [{', '.join(found)}]?"
    if len(found) == 1 and (text.endswith("+") or text.startswith(("=>", "\u2265", "~", "^"))):
        return f'Did you mean ">={found[0]}"?'
    guess = closest(text, [*listed, LATEST]) or ".".join(found)
    if guess and not is_floating(text):
        return f"Did you mean {guess}?"
    return 'Write it like 12.4, ">=12.4,<13" or latest.'


def decimal_comma(axis: str, versions: Sequence[str]) -> str | None:
    """Returns the release that two neighbours such as 12 and 4 spell, unless the second is a major too."""
    releases = catalogue()[axis].releases if axis in catalogue() else []
    majors = {str(numbers(release)[0]) for release in releases}
    following = [str(numbers(releases[-1])[0] + 1)] if releases else []
    for major, minor in pairwise(versions):
        is_series = minor in majors or [minor] == following
        if major.isdigit() and minor.isdigit() and not is_series and f"{major}.{minor}" in releases:
            return f"{major}.{minor}"
    return None


def never_released(axis: str, version: str) -> bool:
    """Returns whether the catalogue rules it out: CUDA 12 ended at 12.9, and 124 is 12.4 without its dot."""
    releases = catalogue()[axis].releases if axis in catalogue() else []
    wanted, known = numbers(version)[:2], [numbers(release)[:2] for release in releases]
    if len(wanted) == 1:
        return len(version) > 2 and version in [release.replace(".", "") for release in releases]
    series = [release for release in known if release[:1] == wanted[:1]]
    return bool(series) and series[-1] < wanted < known[-1]


def fixed_stack(component: Component, version: str) -> dict[str, str]:
    """Returns the versions that a component such as JetPack fixes. A series means its last release."""
    names = select(component.stacks, [component.stand_in(version)])
    return component.stacks[names[-1]] if names else {}
