"""Tells the symbolizer what a cell's folders are, and which component owns each library."""

import os
from fnmatch import fnmatch

from leakmatrix.catalogue.components import catalogue
from leakmatrix.execute.cell import OpenCell
from leakmatrix.execute.host import Host
from leakmatrix.execute.layout import component_mounts
from leakmatrix.probe.symbolizer import Symbolizer


def symbolizer(host: Host, cell: OpenCell) -> Symbolizer:
    stack, root = cell.prepared.stack, cell.paths["case"]
    folders = list(zip((cell.paths[name] for name in component_mounts(stack)), stack.folders, strict=True))

    def component_of(path: str) -> str | None:
        for mount, folder in folders:
            if path.startswith(mount + "/") and (folder.wheel or folder.axis):
                return folder.describe(stack.versions)
        in_image = (catalogue()[axis] for axis in stack.in_image if axis in catalogue())
        owners = (c.name for c in in_image if any(fnmatch(os.path.basename(path), p) for p in c.owns))
        return next((f"{axis} {stack.versions[axis]}" for axis in owners), None)

    mounts = {cell.paths[name]: folder for name, folder in cell.mounts.items()}
    case_folder = os.path.normpath(os.path.join(root, cell.prepared.job.case.folder))
    return Symbolizer(cell.session, host.cache, mounts, root, case_folder, component_of)
