"""Resolves the cases of a matrix file: the user's files and commands, and the bundled ones."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

from leakmatrix.catalogue.components import catalogue
from leakmatrix.catalogue.sources import TEXT_LOADER
from leakmatrix.model import bundled
from leakmatrix.model.suggestions import did_you_mean
from leakmatrix.spec.axes import existing_path, find_name
from leakmatrix.spec.document import Document, Place
from leakmatrix.spec.forms import Words
from leakmatrix.spec.matrix import Axis, Case
from leakmatrix.spec.scripts import is_step_case
from leakmatrix.spec.sections import CaseSection
from leakmatrix.spec.suites import read_suite

NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu")
SELF_CHECK = "self-check "
"""The prefix of the name of a control that a run adds by itself."""
_ONNX_CASE = "tensorrt_onnx"
_MAX_DERIVED_NAME_LENGTH = 64  # A name that is taken from a command must still fit in a table's column.


class BundledSection(CaseSection):
    requires: Words = []
    """The axes that the matrix must have. "a|b" means either of them."""


@cache
def bundled_cases() -> dict[str, BundledSection]:
    """Returns every bundled case by name, with an absolute path."""
    found = {}
    for listing in sorted(bundled.folder("cases").glob("*/cases.yaml")):
        entries = yaml.load(listing.read_bytes(), TEXT_LOADER)
        for name, entry in entries.items():
            found[name] = BundledSection(
                **entry | {"name": name, "path": str(listing.parent / entry["path"])}
            )
    return found


def bundled_case(name: str, needs: tuple[str, ...] = (), /, **changes: Any) -> Case:
    entry = bundled_cases()[name]
    file = Path(entry.path or "")
    wanted = [axis for text in (*entry.requires, *(entry.needs or ())) for axis in text.split("|")]
    kind: Literal["python", "native"] = "python" if file.suffix == ".py" else "native"
    return Case(
        name, kind, file.parent, Path(), file.name, needs, tuple(wanted), entry.model_copy(update=changes)
    )


def read_case(document: Document, place: Place, section: CaseSection, axes: Mapping[str, Axis]) -> Case:
    needs = _needs(document, place, section, axes)
    parts = {part for component in catalogue().values() for part in component.parts}
    for part in sorted(set(section.uses) - parts):
        document.fail(
            (*place, "uses"), f"no component has a part {part!r}", did_you_mean(part, sorted(parts))
        )
    own_needs = tuple(axes) if needs is None else needs
    if section.pytest:
        sources = [axes[axis].source(version) for axis in own_needs for version in axes[axis].versions]
        has_own_python = any(source.python for source in sources)
        case = read_suite(document, place, section, own_needs, has_own_python=has_own_python)
    elif section.serve:
        case = _server(document, place, section, own_needs)
    elif section.is_own:
        case = _own_case(document, place, section, own_needs)
    else:
        case = _bundled(document, place, section, needs, axes)
    if (section.is_own or section.onnx) and _is_reserved(case.name):
        message = f"the name {case.name!r} is kept for the controls that check a run"
        document.fail((*place, "name"), message, "Give the case another `name`.")
    if section.flags and case.kind not in ("native", "cmake"):
        remedy = "Give a program's arguments as `args`, or in its `command`."
        document.fail((*place, "flags"), f"flags are for a compiler, and {case.name} is not compiled", remedy)
    return replace(case, settings=case.settings.model_copy(update={"needs": None}))  # `case.needs` has it


def _is_reserved(name: str) -> bool:
    """A run finds its controls by name, so a user's case must not have the name of one."""
    entry = bundled_cases().get(name)
    return name.startswith(SELF_CHECK) or bool(entry and Path(entry.path or "").parent.name == "controls")


def _bundled(
    document: Document,
    place: Place,
    section: CaseSection,
    needs: tuple[str, ...] | None,
    axes: Mapping[str, Axis],
) -> Case:
    name = find_name(_ONNX_CASE if section.onnx else section.name or "", bundled_cases())
    if not name:
        remedy = did_you_mean(section.name or "", bundled_cases()) + " A case of your own needs a path."
        document.fail(place, f"unknown case {section.name!r}", remedy)
    entry = bundled_cases()[name]
    if section.args:
        document.fail((*place, "args"), f"{name} takes no args", "Remove them; `env` sets its options.")
    changes = {key: getattr(section, key) for key in section.model_fields_set - {"name"}}
    changes["env"] = entry.env | section.env
    changes["packages"] = entry.packages + section.packages
    changes["uses"] = entry.uses + section.uses
    changes["allow_errors"] = entry.allow_errors + section.allow_errors
    changes["tolerance"] = entry.tolerance | section.tolerance
    if section.onnx:
        model = existing_path(document, (*place, "onnx"), section.onnx)
        if not model.is_file():
            document.fail((*place, "onnx"), f"{section.onnx} is not a file", "Name one .onnx model.")
        changes["onnx"] = str(model)
    case = bundled_case(name, _bundled_needs(document, place, entry, needs, axes), **changes)
    return replace(case, name=section.name or Path(section.onnx).stem) if section.onnx else case


def _needs(
    document: Document, place: Place, section: CaseSection, axes: Mapping[str, Axis]
) -> tuple[str, ...] | None:
    if section.needs is None:
        return None
    names = [find_name(word, axes) for word in section.needs]
    if names == [None] and (word := section.needs[0].lower()) in ("all", "none"):
        return tuple(axes) if word == "all" else ()
    for word, name in zip(section.needs, names, strict=True):
        if not name:
            document.fail((*place, "needs"), f"there is no axis {word!r}", did_you_mean(word, axes))
    return tuple(axis for axis in axes if axis in names)


def _bundled_needs(
    document: Document,
    place: Place,
    entry: BundledSection,
    given: tuple[str, ...] | None,
    axes: Mapping[str, Axis],
) -> tuple[str, ...]:
    provider = {axis: axis for axis in axes}
    for axis in set(axes) & set(catalogue()):
        provider |= {fixed: axis for stack in catalogue()[axis].stacks.values() for fixed in stack}
    needs = {provider.get(axis) for axis in entry.needs or ()}
    for required in entry.requires:
        choices = required.split("|")
        present = [provider[axis] for axis in choices if axis in provider]
        if not present:
            example = f"{choices[0]}: [{catalogue()[choices[0]].releases[-1]}]"
            document.fail(place, f"{entry.name} needs the axis {choices[0]}", f"Add `{example}` under axes.")
        if given is not None and set(given).isdisjoint(present):
            message = f"{entry.name} cannot do without {present[0]}"
            document.fail((*place, "needs"), message, "Add it to `needs`.")
        needs.add(present[0])
    return tuple(axis for axis in axes if axis in needs) if given is None else given


def _command_name(command: str) -> str:
    """Returns the stem of the first word that does not assign a variable."""
    words = (word.strip("'\"") for word in command.split() if "=" not in word)
    return re.sub(r"[^\w.+-]", "", Path(next(words, "")).stem)[:_MAX_DERIVED_NAME_LENGTH] or "command"


def _server(document: Document, place: Place, section: CaseSection, needs: tuple[str, ...]) -> Case:
    """A server is a command, which a `path` may have to be built for."""
    case = _own_case(document, place, section.model_copy(update={"command": section.serve}), needs)
    modules = re.findall(r"([\w.]+):[A-Za-z_]", section.serve or "")  # as in `uvicorn app.main:app`
    named = [module.replace(".", "/") + end for module in modules for end in (".py", "/__init__.py")]
    return replace(case, also_reads=(*named, *re.findall(r"[\w./+-]{1,200}", section.load or "")))


def _own_case(document: Document, place: Place, section: CaseSection, needs: tuple[str, ...]) -> Case:
    matrix_folder = document.path.absolute().parent.resolve()
    if not section.path:
        name = section.name or _command_name(section.command or "")
        return Case(name, "command", matrix_folder, Path(), None, needs, None, section)
    path = existing_path(document, (*place, "path"), section.path)
    name = section.name or (path.parent.name if path.name == "CMakeLists.txt" else path.stem)
    path = path.resolve()
    path = path.parent if path.name == "CMakeLists.txt" else path
    folder, source = (path, ".") if path.is_dir() else (path.parent, path.name)
    kind: Literal["python", "native", "cmake", "command"] = "command"
    if os.path.isfile(path / "CMakeLists.txt"):
        kind = "cmake"
    elif path.suffix in NATIVE_SUFFIXES and path.is_file():
        kind = "native"
    elif section.command:
        pass
    elif path.suffix == ".py" and path.is_file() and not section.args and is_step_case(path):
        kind = "python"
    elif path.is_file() and (path.suffix == ".py" or os.access(path, os.X_OK)):
        program = "python3 " * (path.suffix == ".py") + shlex.quote(f"./{source}")
        section = section.model_copy(update={"command": f"exec {program} {section.args}"})
    else:
        remedy = "Give a .py, .c, .cpp or .cu file, a CMake folder, an executable (chmod +x) or a `command`."
        remedy = "Give it as `onnx`, not as `path`." if path.suffix == ".onnx" else remedy
        document.fail((*place, "path"), f"{section.path} is not something that can be run", remedy)
    root = matrix_folder if folder.is_relative_to(matrix_folder) else folder
    return Case(name, kind, root, folder.relative_to(root), source, needs, None, section)
