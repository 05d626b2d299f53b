"""Checks what a process really loaded against what its cell was meant to have."""

import os
from collections.abc import Iterable
from fnmatch import fnmatch

from leakmatrix.catalogue.components import Report, catalogue
from leakmatrix.execute.cell import OpenCell
from leakmatrix.execute.host import Host
from leakmatrix.execute.layout import component_mounts
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.results import Loaded
from leakmatrix.model.versions import numbers
from leakmatrix.probe.protocol import AskVersion

# A component may bundle these, and the interpreter has loaded its own copy long before.
_EVERYWHERE = {"libstdc++", "libgcc_s", "libz", "libgomp", "libc", "libm", "libffi", "libssl", "libcrypto"}


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".so")[0]


def _owner(path: str) -> str | None:
    """The built-in component that a library belongs to."""
    name = os.path.basename(path)
    return next((c.name for c in catalogue().values() if any(fnmatch(name, p) for p in c.owns)), None)


def check_loaded(host: Host, cell: OpenCell, paths: Iterable[str]) -> list[Loaded]:
    """The libraries worth recording. Raises if one came from elsewhere, or is another version."""
    job, stack = cell.prepared.job, cell.prepared.stack
    folders = {
        cell.paths[name] + "/": f for name, f in zip(component_mounts(stack), stack.folders, strict=True)
    }
    providers = {_stem(name): axis for axis, names in cell.provided.items() if axis for name in names}
    loaded = []
    probe = tuple(cell.paths[name] + "/" for name in ("probe", "cupti") if name in cell.paths)
    for path in sorted(path for path in paths if not path.startswith(probe)):
        root = next((root for root in folders if path.startswith(root)), None)
        axis = folders[root].axis if root else None
        meant = providers.get(_stem(path)) if _stem(path) not in _EVERYWHERE else None
        owner = _owner(path)
        if not root and (
            meant or (owner in (*job.defaults.axes, *stack.versions) and owner not in stack.in_image)
        ):
            remedy = "Remove any fixed path or RPATH, and check the case's `needs` and `uses`."
            raise LeakmatrixError(f"It loaded {path}, which is not from this cell's {meant or owner}", remedy)
        if root or owner or _stem(path) == "libcuda" or path.startswith(cell.paths["case"] + "/"):
            version = _reported_version(host, cell, path, owner) if owner else None
            shown = path.removeprefix(root or cell.paths["case"] + "/")
            axis = owner if owner in stack.versions else axis
            loaded.append(Loaded(library=os.path.basename(path), path=shown, axis=axis, version=version))
            _check_version(loaded[-1], stack.versions.get(owner or "", ""), cell)
    return loaded


def _reported_version(host: Host, cell: OpenCell, path: str, owner: str) -> str | None:
    report = next((report for report in catalogue()[owner].reports if report.library == _stem(path)), None)
    if not report:
        return None
    prepared = cell.prepared
    key = f"{prepared.system.image} {[folder.path for folder in prepared.stack.folders]}", path
    if key not in host.reported_versions:
        question = AskVersion(path=path, symbol=report.symbol, call=report.call)
        host.reported_versions[key] = cell.session.ask(question).values
    return decode_version(report, host.reported_versions[key])


def decode_version(report: Report, values: list[int]) -> str | None:
    if not values or values[0] <= 0:
        return None
    if report.scales:
        rest, values = values[0], []
        for scale in next((scales for scales in report.scales if rest >= scales[0]), report.scales[-1]):
            part, rest = divmod(rest, scale)
            values.append(part)
    return ".".join(map(str, values))


def _check_version(library: Loaded, wanted: str, cell: OpenCell) -> None:
    """A name that is no version of the component, such as an image's tag, promises nothing."""
    series = numbers(wanted)[:2]
    if not library.version or not library.axis or not series:
        return
    majors = {numbers(release)[0] for release in catalogue()[library.axis].releases}
    is_promise = series[0] in majors or not cell.prepared.job.sources[library.axis].origins
    if is_promise and numbers(library.version)[: len(series)] != series:
        message = (
            f"{library.library} reports version {library.version}, but this cell is {library.axis} {wanted}"
        )
        raise LeakmatrixError(message, "Correct the version or its source in the matrix file.")
