"""Writes the bundle that reproduces one result without leakmatrix."""

import json
import logging
import os
import re
import shutil
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

from leakmatrix.app.images.recipe import Recipe, preamble, recipe_for
from leakmatrix.app.repro.case_copy import needed_files
from leakmatrix.app.repro.findings import counted_loop, findings
from leakmatrix.app.repro.report import write_report
from leakmatrix.app.repro.subject import Subject
from leakmatrix.engines.docker import dockerfiles
from leakmatrix.execute import layout
from leakmatrix.execute.host import Host, base_image_spec
from leakmatrix.execute.outcomes import case_digest
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError
from leakmatrix.model.redact import is_secret, redact
from leakmatrix.model.resources import MEMORY
from leakmatrix.model.results import Result
from leakmatrix.model.units import size
from leakmatrix.model.versions import numbers
from leakmatrix.probe import kit
from leakmatrix.spec.matrix import Case
from leakmatrix.stacks.addresses import is_public
from leakmatrix.stacks.folders import copy_folder, walk
from leakmatrix.stacks.stack import Folder, Stack

MAX_COPIED_BYTES = 64 << 20
"""A component that cannot be fetched is copied up to this size, so that the bundle can still be sent."""

_STANDALONE = Path(__file__).resolve().parent / "standalone"
_AGENT = Path(__file__).resolve().parents[2] / "probe" / "agent"
_TOOLS = ("gauges", "install", "loop", "program", "rates")
_IMPORTED_BESIDE_THE_CASE = (
    _STANDALONE / "sample.py",
    _STANDALONE / "script.py",
    _AGENT / "awaiting.py",
    _AGENT / "closures.py",
    _AGENT / "collector.py",
    _AGENT / "script/markers.py",
)
"""These get a prefix, so that they hide none of the case's own modules."""
_MAX_GROWTH_BYTES = 256 << 20
"""The loop stops short of this much growth, which is plain to see and fits in any reader's memory."""
_MAX_HANDLES = 400
"""A program also runs twice as long, and must stay below the usual limit of 1,024 open files."""
_MIN_ITERATIONS = 20
"""Each of the loop's ten samples then covers at least two iterations."""
_DEFAULT_ITERATIONS = 100
"""A result without a count of iterations gets a loop that is short, but still shows a trend."""

log = logging.getLogger(__name__)


def write_bundle(
    host: Host, subject: Subject, folder: Path, excluded: Collection[Path], *, whole: bool
) -> None:
    """Writes the bundle, without the files in `excluded`.

    With `whole`, it copies every component, so that nothing has to be fetched.
    """
    if base_image_spec(subject.job, host.component_sources(subject.job)).dockerfile:
        message = "A bundle cannot hold a base that is built from a Dockerfile"
        raise NotApplicableError(message, "Push that image, and name it as `base`.")
    case, recipe = subject.job.case, recipe_for(host, [subject.job])
    stack = recipe.prepared.stack
    _check_unchanged(subject, stack)
    _copy_tools(folder)
    _copy_case(case, folder / "case", excluded)
    components = [
        _component(item, stack, folder, f"components/{name}", whole=whole)
        for name, item in zip(layout.component_mounts(stack), stack.folders, strict=True)
    ]
    described = _description(subject, recipe) | {"components": components}
    (folder / "stack.json").write_text(json.dumps(described, indent=1) + "\n")
    ending = dockerfiles.render(
        "repro",
        needs_pip=any("requirement" in component for component in components),
        # The pip of these Pythons knows no newer wheel tags.
        old_pip=numbers(recipe.prepared.system.target.python) < (3, 8),
        gpu=case.settings.gpu,
    )
    (folder / "Dockerfile").write_text(preamble(host, recipe) + ending)
    write_report(folder, subject, described)


def _check_unchanged(subject: Subject, stack: Stack) -> None:
    for axis, version in subject.result.versions.items():
        if stack.versions.get(axis, version) != version:
            message = f"The result is for {axis} {version}, and the matrix now gives {stack.versions[axis]}"
            raise LeakmatrixError(message, "Run the case again, or restore the lock file.")
    if subject.result.case_digest not in (None, case_digest(subject.job.case)):
        log.warning("%s has changed since it was measured.", subject.job.case.name)


def _copy_tools(folder: Path) -> None:
    """Copies the stand-alone files, and the cell's modules that set up components and build a case."""
    files = {"run.py": _STANDALONE / "run.py"}
    files |= {f"tools/{name}.py": _STANDALONE / f"{name}.py" for name in _TOOLS}
    files |= {f"tools/leakmatrix_{file.name}": file for file in _IMPORTED_BESIDE_THE_CASE}
    files |= {f"tools/leakmatrix_pools/{file.name}": file for file in _AGENT.glob("pools/*.py")}
    files |= {f"tools/include/{file.name}": file for file in _STANDALONE.glob("*.[ch]")}
    files["tools/include/leakmatrix.h"] = kit.HERE / "include/leakmatrix.h"
    modules = ["__init__", "environment", "compiler", "procfs"]
    for module in modules:
        file = files[f"tools/cell/{module}.py"] = kit.HERE / f"cell/{module}.py"
        modules += set(re.findall(r"^from \.(?: import )?(\w+)", file.read_text(), re.M)) - set(modules)
    for place, file in files.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / place)
    (folder / "tools/__init__.py").touch()


def _copy_case(case: Case, folder: Path, excluded: Collection[Path]) -> None:
    (folder / case.folder).mkdir(parents=True)
    for file in needed_files(case, excluded):
        copy = folder / file.relative_to(case.root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    if model := case.settings.onnx:
        shutil.copyfile(model, folder / case.folder / Path(model).resolve().name)


def _component(item: Folder, stack: Stack, bundle: Path, place: str, *, whole: bool) -> dict[str, Any]:
    """Describes a component that anyone can fetch, and copies any other into the bundle."""
    entry: dict[str, Any] = {"name": item.describe(stack.versions), "path": place}
    origin: dict[str, Any] = {}
    is_fetchable = False
    if wheel := item.wheel:
        is_fetchable = is_public(wheel.url or "") and not (wheel.url or "").startswith("file:")
        origin = {"requirement": wheel.requirement, "hashes": wheel.checksums} if is_fetchable else {}
        is_fetchable = is_fetchable and all(map(is_public, stack.indexes))
    elif item.download and (is_fetchable := is_public(item.download[0])):
        origin = {"url": item.download[0], "sha256": item.download[1], "holds": sorted(os.listdir(item.path))}
    if is_fetchable and not whole:
        return entry | origin
    total = sum(path.lstat().st_size for path in walk(item.path))
    if total > MAX_COPIED_BYTES and not whole:
        log.warning("%s (%s) is left out; --whole puts it in.", entry["name"], size(total))
        return entry | origin
    log.info("The bundle holds a copy of %s (%s).", entry["name"], size(total))
    copy_folder(item.path, bundle / place)
    return entry | {"included": True}


def _description(subject: Subject, recipe: Recipe) -> dict[str, Any]:
    settings, prepared = subject.job.case.settings, recipe.prepared
    env = {k: v for k, v in settings.env.items() if not is_secret(k, v) and redact(v, settings.env) == v}
    paths = {name: f"components/{name}" for name in layout.component_mounts(prepared.stack)}
    paths |= {"case": "case", "model": "."}
    view = layout.layout(prepared, paths, with_driver=settings.gpu).model_dump()
    case = layout.case_description(prepared, paths, None).model_dump()
    target = prepared.system.target
    return {
        "case": {key: _redacted(value, settings.env) for key, value in case.items()},
        "iterations": _iterations(subject.result),
        "seconds": settings.seconds or 0,
        "gpu": settings.gpu,
        "loop": counted_loop(subject),
        "findings": [asdict(finding) for finding in findings(subject.result)],
        "layout": view | {"env": view["env"] | env},
        "withheld": sorted(set(settings.env) - set(env)),
        "wheels_for": [*target.python.split("."), target.machine],
        "indexes": list(filter(is_public, prepared.stack.indexes)),
    }


def _redacted(value: Any, env: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_redacted(item, env) for item in value]
    return redact(value, env) if isinstance(value, str) else value


def _iterations(result: Result) -> int:
    """Returns as many iterations as were measured, unless that would use up the memory or descriptors."""
    limits = [
        (_MAX_GROWTH_BYTES if leak.resource in MEMORY else _MAX_HANDLES) / leak.per_iteration
        for leak in result.leaks
        if leak.per_iteration and leak.resource in (*MEMORY, "fd", "thread")
    ]
    return max(_MIN_ITERATIONS, int(min([result.iterations or _DEFAULT_ITERATIONS, *limits])))
