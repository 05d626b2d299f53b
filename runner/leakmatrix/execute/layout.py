"""Describes a job's stack and case to its cell."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from leakmatrix.catalogue.components import catalogue
from leakmatrix.engines.gpus import Gpu
from leakmatrix.execute.host import Prepared
from leakmatrix.probe.protocol import CaseFiles, Component, Layout
from leakmatrix.stacks.stack import Stack


def component_mounts(stack: Stack) -> dict[str, Path]:
    """Each folder under a name that is safe in any path."""
    words = (re.sub(r"[^A-Za-z0-9.-]", "_", folder.axis or "package") for folder in stack.folders)
    return {
        f"{i}-{word}": folder.path for i, (word, folder) in enumerate(zip(words, stack.folders, strict=True))
    }


def case_mounts(prepared: Prepared) -> dict[str, Path]:
    case = prepared.job.case
    return {"case": case.root} | (
        {"model": Path(case.settings.onnx).resolve().parent} if case.settings.onnx else {}
    )


def layout(prepared: Prepared, paths: Mapping[str, str], *, with_driver: bool) -> Layout:
    stack, settings = prepared.stack, prepared.job.case.settings
    folders = [
        Component(path=paths[name], wheel=folder.is_wheel, axis=folder.axis)
        for name, folder in zip(component_mounts(stack), stack.folders, strict=True)
    ]
    folders += [Component(path=prefix, wheel=False, axis=None) for prefix in stack.prefixes]
    built_in = [catalogue()[axis] for axis in stack.versions if axis in catalogue()]
    env = {
        f"LEAKMATRIX_VERSION_{re.sub('[^A-Z0-9]', '_', axis.upper())}": version
        for axis, version in stack.versions.items()
    }
    if settings.onnx and "model" in paths:
        env["LEAKMATRIX_ONNX"] = f"{paths['model']}/{Path(settings.onnx).resolve().name}"
    in_image = [pattern for c in built_in if c.name in stack.in_image for pattern in c.owns]
    existing = prepared.system.existing
    if existing and existing.is_active and prepared.job.case.kind == "native":
        # No axis says what to build it with, so it gets the libraries that the host has.
        folders += [Component(path=path, wheel=False, axis=None) for path in existing.toolkit_folders()]
        in_image += [pattern for component in catalogue().values() for pattern in component.owns]
    return Layout(
        folders=folders,
        in_image=in_image + ["libcuda.so.1"] * with_driver,
        modules={name: parts for component in built_in for name, parts in component.modules.items()},
        env=env | settings.env,
    )


def case_description(prepared: Prepared, paths: Mapping[str, str], gpu: Gpu | None) -> CaseFiles:
    case, stack = prepared.job.case, prepared.stack
    return CaseFiles(
        kind=case.kind,
        root=paths["case"],
        folder=str(PurePosixPath(paths["case"], case.folder)),
        source=case.source,
        command=case.settings.command,
        args=case.settings.args,
        flags=case.settings.flags,
        architecture=gpu.capability.replace(".", "") if gpu else "",
        host_nvcc="cuda" not in stack.versions or "cuda" in stack.in_image,
    )
