"""Joins a cell's read-only components into one environment, with links in a scratch folder.

Run as a module (`python3 -m cell.environment LAYOUT FOLDER`), it prints that environment for a shell.
"""

import fnmatch
import glob
import os
import platform
import re
import shlex
import shutil
import sys
from typing import Any, Dict, List

from .messages import decode, protocol
from .procfs import entries, read

_TRIPLET = platform.machine() + "-linux-gnu"
_PREFIXES = ("", "usr", "usr/local", "usr/local/cuda*", "opt/nvidia/*", "usr/src/tensorrt")
_LIBRARY_FOLDERS = ("lib", "lib64", "lib/" + _TRIPLET)
_SYSTEM_FOLDERS = ("/usr/lib/" + _TRIPLET, "/usr/lib64", "/usr/local/cuda/lib64", "/usr/local/lib")
# A Jetson keeps its driver in one of these. A plain image's loader may know none of them.
_JETSON_FOLDERS = (
    "usr/lib/" + _TRIPLET + "/nvidia",
    "usr/lib/" + _TRIPLET + "/tegra",
    "opt/nvidia/l4t-gpu-libs",
    "opt/nvidia/l4t-gpu-libs/*",
)
_ROOT = "/"
_DRIVER = "libcuda.so.1"
_LIBRARY = re.compile(r"(lib.+?\.so)(\.[\w.]+)?$")


def _folders(root: str, *patterns: str) -> List[str]:
    found = (path for p in patterns for path in sorted(glob.glob(os.path.join(glob.escape(root), p))))
    return [os.path.normpath(path) for path in found if os.path.isdir(path)]


def _libraries(folder: str) -> List[str]:
    return [os.path.join(folder, name) for name in entries(folder) if _LIBRARY.match(name)]


def _system_folders() -> List[str]:
    """Returns the folders in which the system may keep a library. The first that has it counts."""
    configured = (
        line.partition("#")[0].strip()
        for file in sorted(glob.glob(os.path.join(_ROOT, "etc/ld.so.conf.d/*.conf")))
        for line in read(file).splitlines()
    )
    folders = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), *_SYSTEM_FOLDERS, *configured]
    return list(dict.fromkeys(filter(None, [*folders, *_folders(_ROOT, *_JETSON_FOLDERS)])))


def _link_into(source: str, target: str) -> None:
    """Makes `source` appear at `target`. Where two wheels share a folder, it becomes a folder of links."""
    if not os.path.lexists(target):
        os.symlink(source, target)
    elif os.path.isdir(source) and os.path.isdir(target):
        _unfold(target)
        for name in entries(source):
            _link_into(os.path.join(source, name), os.path.join(target, name))


def _unfold(path: str) -> None:
    """Turns a link to a folder into a folder of links."""
    if os.path.islink(path):
        source = os.readlink(path)
        os.unlink(path)
        os.mkdir(path)
        _link_into(source, path)


class CellEnvironment:
    def __init__(self, layout: protocol.Layout, scratch: str) -> None:
        self.site, self.links, self.commands = (os.path.join(scratch, n) for n in ("site", "lib", "bin"))
        for folder in (self.site, self.links, self.commands):
            os.makedirs(folder)
        self.provided: Dict[str, List[str]] = {}
        self.prefixes: List[str] = []
        self.library_path: List[str] = []
        self.includes: List[str] = []
        self.linkable: List[str] = []
        self._python_path = [self.site]
        self._programs: List[str] = []
        for component in layout.folders:
            libraries = self._add_wheel(component) if component.wheel else self._add_tree(component.path)
            self.library_path += libraries
            for file in (file for path in libraries for file in _libraries(path)):
                self._link_library(file)
                self.provided.setdefault(component.axis or "", []).append(os.path.basename(file))
        self._add_system(layout.in_image)
        self._add_toolkit()
        self._link_python()
        if layout.folders:  # Otherwise an existing environment keeps its own sitecustomize.
            self._write_modules(layout.modules)
        self._env: Dict[str, str] = layout.env

    def _add_wheel(self, folder: protocol.Component) -> List[str]:
        root = folder.path
        _link_into(root, self.site)
        self._programs += _folders(root, "bin")
        # Other packages find their private libraries themselves, and would only shadow the system's.
        top = "*" if folder.axis else "nvidia"
        candidates = _folders(root, top, top + "/lib", top + "/*", top + "/*/lib", top + "/*/lib64")
        return [p for p in sorted(set(candidates)) if _libraries(p) and not p.endswith(".libs")]

    def _add_tree(self, root: str) -> List[str]:
        prefixes = _folders(root, *_PREFIXES)
        self.prefixes += prefixes
        self._python_path += _folders(root, "python", "lib/python*/*-packages", "usr/lib/python*/*-packages")
        if glob.glob(glob.escape(root) + "/*.py") or glob.glob(glob.escape(root) + "/*/__init__.py"):
            self._python_path.append(root)
        libraries = [root] if _libraries(root) else []
        for prefix in prefixes:
            libraries += _folders(prefix, *_LIBRARY_FOLDERS)
            self.includes += _folders(prefix, "include", "include/" + _TRIPLET)
            self._programs += _folders(prefix, "bin")
        return libraries

    def _add_system(self, patterns: List[str]) -> None:
        """Makes the system's libraries with these names linkable."""
        files = [
            file
            for folder in (_system_folders() if patterns else [])
            for file in _libraries(folder)
            if any(fnmatch.fnmatch(os.path.basename(file), pattern) for pattern in patterns)
        ]
        for file in files:
            self._link_library(file)
        driver = next((file for file in files if os.path.basename(file) == _DRIVER), None)
        folder = os.path.dirname(os.path.realpath(driver)) if driver else None
        self._driver_path = [path for path in _folders(_ROOT, *_JETSON_FOLDERS) if path == folder]

    def _add_toolkit(self) -> None:
        """NVIDIA's wheels make up a toolkit only once they are joined."""
        self.prefixes += _folders(self.site, "nvidia/*")
        self.includes += _folders(self.site, "nvidia/*/include", "nvidia/*/include/cccl")
        for programs in _folders(self.site, "nvidia/cu[0-9]*/bin"):
            toolkit = os.path.dirname(programs)
            library = os.path.join(toolkit, "lib")
            for folder in (os.path.dirname(toolkit), toolkit, programs, library):
                _unfold(folder)  # nvcc finds the rest through bin/.., which must not lead into one wheel
            for file in _libraries(library):  # and it and CMake expect these names
                _link_into(file, re.sub(r"\.so\.[\w.]+$", ".so", file))
            _link_into(library, library + "64")
            self._programs.append(programs)

    def _link_python(self) -> None:
        """Makes `python` and `python3` mean the cell's Python, also where its folder holds several."""
        for name in ("python", "python3"):
            beside = os.path.join(os.path.dirname(sys.executable), name)
            if not os.path.exists(beside) or not os.path.samefile(beside, sys.executable):
                os.symlink(sys.executable, os.path.join(self.commands, name))

    def _link_library(self, file: str) -> None:
        """Wheels have no libfoo.so beside libfoo.so.1, and linkers and ctypes want one."""
        name = _LIBRARY.match(os.path.basename(file))
        assert name
        link = os.path.join(self.links, name.group(1))
        if not os.path.lexists(link):
            os.symlink(file, link)
            self.linkable.append(link)

    def _write_modules(self, modules: Dict[str, List[str]]) -> None:
        sources = {"sitecustomize": f"import site\nsite.addsitedir({self.site!r})\n"}  # for .pth files
        for name, parts in modules.items():
            if os.path.exists(os.path.join(self.site, parts[-1])):
                imports = "".join(f"import {part}\n" for part in parts)
                sources[name] = f"{imports}from {parts[-1]} import *\nfrom {parts[-1]} import __version__\n"
        for name, source in sources.items():
            path = os.path.join(self.site, name)
            if not os.path.exists(path) and not os.path.exists(path + ".py"):
                with open(path + ".py", "w") as file:
                    file.write(source)

    def toolkit_without_nvcc(self) -> str:
        """A folder that CMake's FindCUDAToolkit takes for a toolkit."""
        root = os.path.join(os.path.dirname(self.site), "toolkit")
        os.makedirs(os.path.join(root, "bin"))
        os.symlink(self.links, os.path.join(root, "lib64"))
        for folder in self.includes:
            _link_into(folder, os.path.join(root, "include"))
        version = [*self._env["LEAKMATRIX_VERSION_CUDA"].split("."), "0", "0"][:3]
        with open(os.path.join(root, "version.txt"), "w") as file:
            file.write(f"CUDA Version {'.'.join(version)}\n")
        return root

    def which(self, program: str) -> Any:
        """A program from the components, never from the host."""
        return shutil.which(program, path=os.pathsep.join(self._programs)) if self._programs else None

    def environment(self, inherited: Dict[str, str]) -> Dict[str, str]:
        """What to set, given the environment that is already there."""
        given = dict(inherited, **self._env)  # A case's own search path must not hide the cell's components.
        own = os.path.dirname(sys.executable)
        is_found = shutil.which("python3", path=given.get("PATH", "")) == os.path.join(own, "python3")
        paths = {
            "PATH": [*self._programs, self.commands, *([] if is_found else [own])],
            "LD_LIBRARY_PATH": [*self.library_path, self.links, *self._driver_path],
            "LIBRARY_PATH": [self.links, *self.library_path],
            "CPATH": self.includes,
            "CMAKE_PREFIX_PATH": self.prefixes,
            "PYTHONPATH": self._python_path,
        }
        joined = {name: filter(None, [*front, given.get(name)]) for name, front in paths.items()}
        return dict(self._env, **{name: os.pathsep.join(parts) for name, parts in joined.items()})


if __name__ == "__main__":
    with open(sys.argv[1]) as layout_file:
        joined = CellEnvironment(decode(layout_file.read()), sys.argv[2])
    for variable, value in joined.environment(dict(os.environ)).items():
        print(f"export {variable}={shlex.quote(value)}")
