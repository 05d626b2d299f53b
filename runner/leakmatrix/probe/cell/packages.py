"""Lists the packages that are installed in a cell, without importing any of them."""

import ast
import glob
import os
import platform
import re
import sys
from functools import lru_cache
from typing import Dict, Iterator, List, Optional, Tuple

from . import procfs
from .launcher import Launcher
from .messages import protocol

_PATH_TIMEOUT_S = 60
"""Python starts within this time even from a cold network disk."""
_SYSTEM = ("/usr/lib/", "/lib/", "/lib64/")
_DPKG = "/var/lib/dpkg"


def list_packages(launcher: Launcher, request: protocol.ListPackages) -> protocol.Packages:
    """A command may start a Python of its own choice, whose folders only its loaded libraries show."""
    folders = _python_path(launcher) if request.with_python else [launcher.environment.site]
    roots = (re.match(r".*/(site|dist)-packages(?=/)", path) for path in request.libraries)
    found: Dict[str, str] = {"python": platform.python_version()} if request.with_python else {}
    for folder in dict.fromkeys([*folders, *(root.group(0) for root in roots if root)]):
        found = dict(_distributions(folder), **found)  # The first on the path is the one that is imported.
    for name in procfs.entries(os.path.join(sys.prefix, "conda-meta")) if request.with_python else ():
        if name.endswith(".json") and name.count("-") > 1:
            package, version, _ = name.rsplit("-", 2)
            found.setdefault(_canonical(package), version)
    found.update(_system_packages([path for path in request.libraries if path.startswith(_SYSTEM)]))
    return protocol.Packages(versions=dict(sorted(found.items())))


@lru_cache(maxsize=None)
def _python_path(launcher: Launcher) -> List[str]:
    code = "import sys; print('=' + repr(sys.path[1:]))"
    lines = launcher.tool([sys.executable, "-c", code], _PATH_TIMEOUT_S).log.splitlines()
    return next((ast.literal_eval(line[1:]) for line in lines if line.startswith("=[")), [])


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _field(text: str, name: str) -> Optional[str]:
    found = re.search(rf"(?m)^{name}: *(\S+)", text)
    return found.group(1) if found else None


@lru_cache(maxsize=None)
def _distributions(folder: str) -> Dict[str, str]:
    found = {}
    for entry in procfs.entries(folder):
        stem, suffix = os.path.splitext(entry)
        name, _, version = stem.partition("-")
        if suffix == ".dist-info" and version:
            found[_canonical(name)] = version + _commit(os.path.join(folder, entry, "direct_url.json"))
        elif suffix == ".egg-info":
            path = os.path.join(folder, entry)
            metadata = procfs.read(os.path.join(path, "PKG-INFO") if os.path.isdir(path) else path)
            found[_canonical(name)] = _field(metadata, "Version") or version
    return found


def _commit(direct_url: str) -> str:
    """A package from a repository keeps its version from one commit to the next."""
    found = re.search(r'"commit_id": *"(\w{1,12})', procfs.read(direct_url))
    return f" ({found.group(1)})" if found else ""


def _system_packages(libraries: List[str]) -> Iterator[Tuple[str, str]]:
    """Yields the Debian packages whose libraries were loaded. The hundreds of others changed nothing."""
    owners, versions = _debian()
    for path in libraries:
        name = os.path.basename(path)
        soname = re.match(r".*?\.so(\.\d+)?", name)
        package = owners.get(soname.group(0) if soname else name)
        if package and package in versions:
            yield f"deb:{package}", versions[package]


@lru_cache(maxsize=None)
def _debian() -> Tuple[Dict[str, str], Dict[str, str]]:
    """Returns the package of each library name, and the version of each package."""
    owners = {}
    for path in glob.glob(f"{_DPKG}/info/*.shlibs"):
        for library, major in re.findall(r"(?m)^(\S+) (\d+)", procfs.read(path)):
            owners[f"{library}.so.{major}"] = os.path.basename(path)[: -len(".shlibs")].partition(":")[0]
    stanzas = procfs.read(f"{_DPKG}/status").split("\n\n")
    return owners, {_field(each, "Package") or "": _field(each, "Version") or "" for each in stanzas}
