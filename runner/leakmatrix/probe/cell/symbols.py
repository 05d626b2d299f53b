"""Tells the host which file each return address is in, and lets it read that file. The host names them."""

import base64
import bisect
import csv
import hashlib
import os
from functools import lru_cache
from typing import List, Optional

from . import procfs
from .messages import protocol, samples
from .procfs import Mapping

# A large file is known by its ends, since hashing 500 MB would cost each job a second. The start holds
# the build id and the exported symbols, and the end the other symbols and the section table.
_HASHED_AT_EACH_END = 1 << 20


def frames(addresses: List[int], mappings: List[Mapping]) -> List[samples.Frame]:
    """Returns the stack without the probe's frames. Each `library` is a path until the host has named it."""
    found = []
    for address in addresses:
        index = bisect.bisect_right(mappings, (address, 1 << 64)) - 1
        if index < 0 or address >= mappings[index].end or not mappings[index].path:
            found.append(samples.Frame(library="?", offset=address))
        elif not mappings[index].path.endswith("/libleakmatrix.so"):
            offset = address - _load_address(mappings, index)
            found.append(samples.Frame(library=mappings[index].path, offset=offset))
    return found


def _load_address(mappings: List[Mapping], index: int) -> int:
    """Returns where the file's first segment is. The segments of a small file may all map its first page."""
    path = mappings[index].path
    start = mappings[index].start
    while index >= 0 and mappings[index].path in (path, ""):
        if mappings[index].path and mappings[index].offset == 0:
            start = mappings[index].start
            below = mappings[index - 1]
            if index == 0 or below.path != path or below.offset or below.access.endswith("s"):
                break
        index -= 1
    return start


def fingerprint(path: str) -> Optional[str]:
    """Returns a name for the file's content, or None if it is no file that can be read."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        start = file.read(_HASHED_AT_EACH_END)
        file.seek(max(len(start), size - _HASHED_AT_EACH_END))
        return f"{hashlib.sha256(start + file.read(_HASHED_AT_EACH_END)).hexdigest()[:32]}-{size}"


def identify(request: protocol.IdentifyFiles, copy_roots: List[str]) -> protocol.FileIdentities:
    prints = {path: fingerprint(path) for path in request.paths}
    files = {
        path: protocol.FileIdentity(fingerprint=name, size=os.path.getsize(path), package=_package(path))
        for path, name in prints.items()
        if name
    }
    return protocol.FileIdentities(files=files, copy_roots=copy_roots)


def read_file(request: protocol.ReadFile) -> protocol.FilePart:
    with open(request.path, "rb") as file:
        file.seek(request.start)
        return protocol.FilePart(base64=base64.b64encode(file.read(request.length)).decode())


def _package(path: str) -> Optional[str]:
    """Returns the name and version of the installed wheel whose RECORD lists the file."""
    folder = os.path.dirname(path)
    while folder != os.path.dirname(folder):
        relative = os.path.relpath(path, folder)
        top = relative.split(os.sep)[0].split(".")[0].lower()
        infos = [name for name in procfs.entries(folder) if name.endswith(".dist-info")]
        for info in sorted(infos, key=lambda name: not name.lower().startswith(top)):  # the likely ones first
            lines = _record(os.path.join(folder, info)).splitlines()
            if any(row[0] == relative for row in csv.reader(line for line in lines if relative in line)):
                name, _, version = info[: -len(".dist-info")].rpartition("-")
                return "{} {}".format(name.replace("_", "-"), version)
        folder = os.path.dirname(folder)
    return None


@lru_cache(maxsize=None)
def _record(info: str) -> str:
    return procfs.read(os.path.join(info, "RECORD"))
