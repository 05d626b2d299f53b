"""Reads matrix.yaml. Every refusal gives the line and the remedy."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from pydantic import ValidationError

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.results import Known
from leakmatrix.model.suggestions import did_you_mean
from leakmatrix.spec.axes import find_name, read_axes
from leakmatrix.spec.base import read_base
from leakmatrix.spec.cases import bundled_cases, read_case
from leakmatrix.spec.document import Document, Place
from leakmatrix.spec.matrix import Axis, Case, Matrix, part_of_suite
from leakmatrix.spec.requirements import read_requirements
from leakmatrix.spec.sections import CaseSection, MatrixSection
from leakmatrix.spec.selectors import Selectors

_EXPECTED = {
    "dict_type": "keys and values, such as {key: value}",
    "model_type": "keys and values, such as {key: value}",
    "list_type": "a list, such as [a, b]",
    "string_type": 'one piece of text; put quotes around it if it holds braces, brackets or ": "',
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def read_matrix(path: str | Path) -> Matrix:
    """Reads and validates a matrix file. Raises UsageError if it is wrong."""
    document = Document(Path(path))
    if document.data is None:
        document.fail((), "the file is empty", "Delete it and run `leakmatrix init` for an example.")
    if not isinstance(document.data, dict):
        remedy = "It has `axes:` and `cases:` at the left margin; `leakmatrix init` writes an example."
        document.fail((), "this is not a matrix file", remedy)
    try:
        section = MatrixSection.model_validate(document.data)
    except ValidationError as error:
        _refuse(document, error.errors(include_url=False)[0])
    axes = read_axes(document, section.axes)
    selectors = Selectors(document, axes)
    include = [selectors.include(("include", index), entry) for index, entry in enumerate(section.include)]
    exclude = [selectors.exclude(("exclude", index), entry) for index, entry in enumerate(section.exclude)]
    cases = _read_cases(document, section, selectors)
    return Matrix(
        file=document.path,
        base=section.base and read_base(document, section.base),
        axes=selectors.axes,
        packages=read_requirements(document, (), section.packages),
        exclude=exclude,
        include=include,
        cases=cases,
        known=_read_known(document, section, selectors, cases),
        overrule=_read_overrule(document, section),
        memory=int(section.memory) if section.memory else None,
        keep=section.keep,
    )


def _refuse(document: Document, problem: Any) -> NoReturn:
    place: Place = tuple(step for step in problem["loc"] if step != "[key]")
    name = next((step for step in reversed(place) if isinstance(step, str)), "the file")
    kind, context = problem["type"], problem.get("ctx", {})
    if cause := context.get("error"):
        document.fail((*place, getattr(cause, "key", "")), str(cause))
    if kind in ("missing", "too_short"):
        owner = f"{place[1]} has no versions" if place[0] == "axes" and name == "versions" else ""
        document.fail(place, owner or f"{name} is missing or empty", f"Give `{name}` at least one value.")
    if kind in ("too_long", "string_too_long"):
        unit = "entries" if kind == "too_long" else "characters"
        message = f"{name} has more than the limit of {context['max_length']:,} {unit}"
        document.fail(place, message, "Split it, or the matrix into several files.")
    if "[key]" in problem["loc"]:
        document.fail(place, f"{name!r} cannot name a variable", "Write it like {MY_NAME: value}.")
    if problem["input"] is None:
        document.fail(place, f"{name} has an empty entry", 'Remove it, or give it a value; "" is empty text.')
    if kind in _EXPECTED:
        document.fail(place, f"{name} has the wrong form", f"It takes {_EXPECTED[kind]}.")
    document.fail(place, f"{name} cannot be {problem['input']!r}", problem["msg"] + ".")


def _read_cases(document: Document, section: MatrixSection, selectors: Selectors) -> list[Case]:
    axes = selectors.axes
    cases: dict[str, Case] = {}
    for index, entry in enumerate(section.cases):
        if packages := read_requirements(document, ("cases", index), entry.packages):
            entry = entry.model_copy(update={"packages": packages})
        case = read_case(document, ("cases", index), entry, axes)
        if case.name in cases:
            remedy = "Remove one, or give a case of your own another `name`."
            document.fail(("cases", index), f"two cases are named {case.name}", remedy)
        cases[case.name] = _with(case, when=selectors.read(("cases", index, "when"), entry.when))
    for index, case in enumerate(list(cases.values())):
        if case.settings.control:
            control = _control(document, ("cases", index, "control"), case, cases, axes)
            cases.setdefault(control.name, control)
            cases[case.name] = _with(case, control=control.name)
    return [_with(case, tolerance=section.tolerance | case.settings.tolerance) for case in cases.values()]


def _control(
    document: Document, place: Place, case: Case, cases: dict[str, Case], axes: dict[str, Axis]
) -> Case:
    """Returns the listed case of that name, or else the bundled one, set to be measured as `case` is."""
    word = case.settings.control or ""
    name = find_name(word, cases) or find_name(word, bundled_cases())
    if not name:
        document.fail(place, f"unknown case {word!r}", did_you_mean(word, [*cases, *bundled_cases()]))
    if name == case.name:
        document.fail(place, f"{name} cannot be its own control", "Name a case without the suspect call.")
    if name in cases:
        return cases[name]
    entry: dict[str, Any] = {"name": name} | case.settings.model_dump(include={"measure", "when", "rounds"})
    original = bundled_cases().get(case.name)
    if original and original.control == name and case.components is not None:
        entry |= {"gpu": case.settings.gpu, "needs": list(case.needs)}
    return read_case(document, place, CaseSection.model_validate(entry), axes)


def _with(case: Case, **changes: Any) -> Case:
    return replace(case, settings=case.settings.model_copy(update=changes))


def _read_known(
    document: Document, section: MatrixSection, selectors: Selectors, cases: list[Case]
) -> list[Known]:
    needs = {case.name: case.needs for case in cases}
    known = []
    for index, entry in enumerate(section.known):
        place: Place = ("known", index)
        if part := part_of_suite(entry.case, cases):
            needs[part.name] = part.needs
        name = find_name(entry.case, needs)
        if not name and not find_name(entry.case, bundled_cases()):
            document.fail((*place, "case"), f"unknown case {entry.case!r}", did_you_mean(entry.case, needs))
        if not name:
            document.warn((*place, "case"), f"{entry.case} is not among the cases, so this matches nothing.")
            continue
        when = selectors.read((*place, "when"), entry.when)
        for axis in [axis for axis in when if axis not in needs[name]]:
            document.warn((*place, "when", axis), f"{name} does not need {axis}, so this may never apply.")
        known.append(
            Known(
                case=name,
                when=when,
                reason=entry.reason or "known",
                up_to=entry.up_to,
                site=entry.site or None,
            )
        )
    return known


def _read_overrule(document: Document, section: MatrixSection) -> list[str]:
    rules = ["all", *(rule.id for component in catalogue().values() for rule in component.rules)]
    chosen = []
    for word in dict.fromkeys(section.overrule):
        if not (rule := find_name(word, rules)):
            document.fail(("overrule", word), f"there is no rule {word!r}", did_you_mean(word, rules))
        chosen.append(rule)
    return chosen
