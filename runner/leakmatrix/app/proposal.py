"""Writes the matrix file that `init` proposes for a project."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from packaging.version import InvalidVersion, Version

from leakmatrix.app.survey import Survey
from leakmatrix.engines.docker import daemon
from leakmatrix.engines.gpus import choose_gpus
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.versions import LATEST
from leakmatrix.spec.text import read_text

SAMPLE_CASE = "my_case.py"

_BUILT_IN = {
    "cuda": ("cuda-toolkit|nvidia-cuda-runtime(-cu\\d+)?", "cuda_stream"),
    "cudnn": ("nvidia-cudnn-cu\\d+", "cudnn_handle"),
    "tensorrt": ("tensorrt(-cu\\d+)?(-libs)?", "tensorrt_execute"),
}
"""Each built-in axis, with the pattern of the projects that have its version, and a bundled case for it."""
_FRAMEWORKS = re.compile(
    r"torch|tensorflow|jax|cupy(-cuda\w+)?|onnxruntime(-gpu)?|cuda-(python|core)|pycuda|nvidia-dali-\w+"
)
_MAX_AXES = 3  # With two versions each, these make eight cells, which a first run can afford.
_MAX_OTHER_AXES = 2  # Other packages are only examples of what could be crossed.


def propose(folder: Path, found: Survey) -> str:
    """Returns the file's text. Without tests, it names the sample case."""
    lines = ["# `leakmatrix plan` lists what this file makes, and `leakmatrix run` measures it."]
    obstacle = _why_not_built(folder / found.dockerfile) if found.dockerfile else None
    has_image = bool(found.dockerfile) and not obstacle
    if found.dockerfile:
        base = f"base: {{dockerfile: {found.dockerfile}, context: .}}"
        lines += [f"# {obstacle}", f"# {base}"] if obstacle else [base]
    if found.packages:
        lines.append(f"packages: {json.dumps(found.packages, ensure_ascii=False)}")
    versions = _versions_in_use(found)
    gpu_axes = _gpu_axes(versions)
    axes = gpu_axes or _other_axes(found, versions)
    entries = [f"  {'# ' * (n >= _MAX_AXES)}{name}: {text}" for n, (name, text) in enumerate(axes.items())]
    if found.python and not (found.packages or has_image):
        entries.append(f"  env: {{versions: {{current: {{python: {json.dumps(found.python)}}}}}}}")
        lines += ["packages: [pytest]"] * bool(found.tests and "pytest" not in found.installed)
    example = "# axes: {numpy: {pip: numpy, versions: [1.26, latest]}}"
    lines += ["", "axes:  # the versions in use, beside the newest", *entries] if entries else ["", example]
    has_gpu = bool(gpu_axes and choose_gpus(None)[0])
    return "\n".join([*lines, "", "cases:", *_cases(found, list(axes)[:_MAX_AXES], has_gpu), ""])


def _cases(found: Survey, axes: list[str], has_gpu: bool) -> Iterator[str]:
    gpu = "}" if has_gpu else ", gpu: false}  # remove `gpu: false` to give it a GPU"
    for path in found.tests:
        yield f"  - {{pytest: {json.dumps(path, ensure_ascii=False)}{gpu}"
    if not found.tests:
        needs = ", needs: []" * any(axis in _BUILT_IN for axis in axes)  # It would only fetch them in vain.
        yield f"  - {{path: {SAMPLE_CASE}{needs}{gpu}"
    for axis in (axis for axis in axes if axis in _BUILT_IN):
        yield f"  - {_BUILT_IN[axis][1]}  # a bundled case; it is skipped without a GPU"
    yield "  # - {path: infer.py, seconds: 30}  # a script of yours, as it is"


def _versions_in_use(found: Survey) -> dict[str, Version | None]:
    """Returns each project's pinned version, else its installed one. What is required comes first."""
    versions: dict[str, Version | None] = {}
    for each in found.required:
        if not each.url and (not each.marker or each.marker.evaluate()):
            pins = (
                part.version.removesuffix(".*") for part in each.specifier if part.operator in ("==", "~=")
            )
            installed = found.installed.get(each.name)
            fitting = installed if installed and _version(installed) and installed in each.specifier else None
            versions[each.name] = versions.get(each.name) or _version(fitting or next(pins, None))
    return versions | {name: _version(text) for name, text in found.installed.items() if name not in versions}


def _version(text: str | None) -> Version | None:
    """A local label such as +cu121 is dropped, because the package index does not know it."""
    try:
        return Version(Version(text).public) if text else None
    except InvalidVersion:
        return None


def _pip_axis(name: str, version: Version | None) -> str:
    return f"{{pip: {name}, versions: [{f'{version}, ' if version else ''}{LATEST}]}}"


def _gpu_axes(versions: dict[str, Version | None]) -> dict[str, str]:
    axes = {}
    for axis, (pattern, _) in _BUILT_IN.items():
        if matching := [version for name, version in versions.items() if re.fullmatch(pattern, name)]:
            used = next(filter(None, matching), None)
            axes[axis] = f"[{f'{used.major}.{used.minor}, ' if used else ''}{LATEST}]"
    return axes | {name: _pip_axis(name, v) for name, v in versions.items() if _FRAMEWORKS.fullmatch(name)}


def _other_axes(found: Survey, versions: dict[str, Version | None]) -> dict[str, str]:
    names = dict.fromkeys(each.name for each in found.required if not each.name.startswith("pytest"))
    known = [name for name in names if versions.get(name)][:_MAX_OTHER_AXES]
    return {name: _pip_axis(name, versions[name]) for name in known}


def _why_not_built(dockerfile: Path) -> str | None:
    """Returns why a run here could not build the Dockerfile, as far as that can be told without trying."""
    text = read_text(dockerfile)
    if re.search(r"(?im)^\s*(RUN|COPY)\s.*(--mount=|<<-?['\"]?\w+['\"]?$)", text):
        return "This Dockerfile needs BuildKit. Build it yourself, and name the image as `base`."
    parent = re.search(r"(?im)^\s*FROM\s+(?:--\S+\s+)*([^\s$]+)(?!\S)", text)
    try:
        with closing(daemon.connect()) as api, daemon.reaching("find the Dockerfile's first image"):
            if parent and parent[1] != "scratch" and not api.images(parent[1], quiet=True):
                api.inspect_distribution(parent[1])
    except LeakmatrixError as error:
        return f"{' '.join(error.message.split()).rstrip('.')}. Once that works, use the Dockerfile:"
    return None
