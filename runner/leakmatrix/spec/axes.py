"""Resolves the axes of a matrix file."""

import re
from collections.abc import Iterable, Mapping

from leakmatrix.catalogue.components import catalogue
from leakmatrix.catalogue.sources import Source
from leakmatrix.model.suggestions import did_you_mean, fold
from leakmatrix.spec.document import Document, Place
from leakmatrix.spec.forms import MAX_NAME_LENGTH
from leakmatrix.spec.matrix import Axis
from leakmatrix.spec.paths import existing_path as existing_path
from leakmatrix.spec.paths import existing_python
from leakmatrix.spec.requirements import read_requirements
from leakmatrix.spec.sections import AxisSection
from leakmatrix.spec.spelling import decimal_comma, fixed_stack, published, version_hint


def find_name(word: str, names: Iterable[str]) -> str | None:
    """Returns the name that a user means. Letter case does not matter, and - equals _."""
    names = list(names)
    if word in names:
        return word
    folded = fold(word)
    wanted = {folded, *(fold(name) for name, c in catalogue().items() if folded in map(fold, c.aliases))}
    return next((name for name in names if fold(name) in wanted), None)


def read_axes(document: Document, sections: Mapping[str, AxisSection]) -> dict[str, Axis]:
    axes: dict[str, Axis] = {}
    for key, section in sections.items():
        place: Place = ("axes", key)
        name = find_name(key, catalogue()) or key
        if not re.fullmatch(r"\w[\w.+-]{0,63}", name):
            document.fail(place, f"{key!r} cannot name an axis", "Use letters, digits, dots and dashes.")
        if find_name(name, axes):
            document.fail(place, f"duplicate key: the axis {name} appears twice", "Merge the two.")
        axes[name] = _read_axis(document, place, name, section)
    for name in [name for name in axes if name in catalogue()]:
        for fixed in [a for a in axes if any(a in stack for stack in catalogue()[name].stacks.values())]:
            document.fail(("axes", fixed), f"{name} already fixes {fixed}", "Keep one of the two axes.")
    return axes


def _read_axis(document: Document, place: Place, name: str, section: AxisSection) -> Axis:
    shared = Source.model_construct(**{field: getattr(section, field) for field in Source.model_fields})
    if not shared.origins and not any(own.origins for own in section.versions.values()):
        refuse_decimal_comma(document, place, name, list(section.versions))
    versions: dict[str, Source] = {}
    for text, own in section.versions.items():
        here = (*place, "versions", text)
        version, source = read_version(document, here, name, text, _merged(shared, own))
        if version in versions:
            document.fail(here, f"duplicate version: {name} {version} is listed twice", "Remove one.")
        versions[version] = source
    sharing = [own for own in section.versions.values() if not own.origins]
    if shared.url and sum(not own.sha256 for own in sharing) > 1 and varies(shared):
        remedy = "Give each version its own: versions: {1.0: {sha256: ...}}."
        document.fail((*place, "sha256"), f"one sha256 cannot fit several versions of {name}", remedy)
    if len(sharing) > 1 and not varies(shared):
        origin = shared.origins[0]
        document.warn(
            (*place, origin), f"every version of {name} is the same: its {origin} has no {{version}}."
        )
    fixed = [line for line in shared.packages if "{version}" not in line]
    if fixed == shared.packages:
        shared = shared.model_copy(update={"packages": read_requirements(document, place, fixed)})
    return Axis(versions, shared)


def _merged(shared: Source, own: Source) -> Source:
    """Combines a version's keys with those of its axis. The version's keys win."""
    inherited = {key: getattr(own, key) or getattr(shared, key) for key in ("base", "index")}
    inherited |= {"packages": shared.packages + own.packages}
    if own.origins:
        return own.model_copy(update=inherited)
    return shared.model_copy(update=inherited | {"sha256": own.sha256 or shared.sha256})


def _takes_published(source: Source) -> bool:
    """Returns whether a version is looked up in an index, rather than being a label that the user chose."""
    return not source.origins or any(not re.search("[=<>@]", r) or "{spec}" in r for r in source.pip)


def varies(source: Source) -> bool:
    """Returns whether the source provides something different for each version."""
    origins = str(source.model_dump(include=set(source.origins)))
    return bool(_takes_published(source) or source.redist or re.search(r"\{(version|m..or)\}", origins))


def has_labels(axis: Axis) -> bool:
    return not all(map(_takes_published, axis.versions.values()))


def refuse_decimal_comma(document: Document, place: Place, axis: str, versions: list[str]) -> None:
    if release := decimal_comma(axis, versions):
        message = f"{release.replace('.', ',')} is read as two versions of {axis}"
        document.fail(place, message, f"Did you mean {release}?")


def read_version(
    document: Document, place: Place, axis: str, text: str, source: Source
) -> tuple[str, Source]:
    """Returns a version's standard spelling, and its source with the path resolved."""
    if not source.origins and axis not in catalogue():
        hint = did_you_mean(axis, catalogue())
        remedy = f"Give it a path, or for a pip package write {{pip: {axis}, versions: [...]}}."
        remedy = f"{hint} If not: {remedy}" if hint.endswith("?") else remedy
        document.fail(place, f"{axis} is not a built-in axis, and {text} has no source", remedy)
    if not text.isprintable() or not 0 < len(text.strip()) <= MAX_NAME_LENGTH:
        remedy = f"Use one line of at most {MAX_NAME_LENGTH} characters."
        document.fail(place, f"{text!r} cannot name a version", remedy)
    text = text.strip()
    if source.url and not source.sha256:
        document.fail(place, "a url needs its checksum", "Add sha256: with the output of sha256sum.")
    if source.sha256 and not (source.url or source.path):
        document.fail(place, "a sha256 is for a url or a path", "Remove it: the lock file pins the others.")
    packages = read_requirements(document, place, source.packages, text)
    source = source.model_copy(update={"packages": packages})
    if _takes_published(source):
        return _published(document, place, axis, text, source), source
    if "," in text:
        remedy = "Write a dot in a number, and brackets around a list."
        document.fail(place, f"{text!r} cannot name a version, since it has a comma", remedy)
    if source.path:
        path = existing_path(document, (*place, "path"), source.fill({"version": text}).path or "")
        source = source.model_copy(update={"path": str(path)})
    if source.python:
        python = existing_python(document, (*place, "python"), source.fill({"version": text}).python or "")
        source = source.model_copy(update={"python": str(python)})
    return text, source


def _published(document: Document, place: Place, axis: str, text: str, source: Source) -> str:
    component = None if source.origins else catalogue()[axis]
    version = published(text)
    if not version:
        hint = version_hint(text, component.releases if component else ())
        document.fail(place, f"{text!r} is not a version of {axis}", hint)
    if component and component.stacks and not fixed_stack(component, version):
        hint = f"The choices are {', '.join(component.stacks)}; or list its libraries as axes."
        document.fail(place, f"the catalogue does not know what {axis} {version} holds", hint)
    return version
