"""Reads an existing venv or conda environment, without changing it."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.stacks.cache import digest
from leakmatrix.stacks.folders import content_digest, signature, source_files
from leakmatrix.stacks.target import DESCRIBE, Target

_DESCRIBE = DESCRIBE + "print(json.dumps([sys.executable, sys.prefix, sys.path]))"
_CODE = (".py", ".so")
_TIMEOUT_S = 60  # A Python starts within a second, unless the host is overloaded.
_MAX_ERROR_LENGTH = 200  # The last line or two of its output say why it failed.


@dataclass(frozen=True)
class Environment:
    python: str
    prefix: Path
    search_path: tuple[str, ...]
    target: Target
    is_active: bool
    """Whether it is the user's active one, and so is used with all of the user's variables."""

    @cached_property
    def packages(self) -> dict[str, str]:
        """The installed projects with their versions. The first on the search path wins."""
        found = (each.metadata for each in reversed(list(distributions(path=list(self.search_path)))))
        return {canonicalize_name(each["Name"]): each["Version"] for each in found if "Name" in each}

    def project_of(self, name: str) -> str | None:
        """Returns the installed project that has this name, or else a top-level module of this name."""
        if canonicalize_name(name) in self.packages:
            return canonicalize_name(name)
        listed = re.compile(rf"^{re.escape(name)}[/.]", re.MULTILINE)
        found = distributions(path=list(self.search_path))
        return next(
            (canonicalize_name(d.name) for d in found if listed.search(d.read_text("RECORD") or "")), None
        )

    @property
    def contents(self) -> dict[str, str]:
        """The versions of Python, of each project and of each conda package, for the lock file."""
        builds = (file.stem.rsplit("-", 2) for file in self.prefix.glob("conda-meta/*-*-*.json"))
        conda = {f"conda:{name}": version for name, version, _ in builds}
        return {"python": self.target.python} | self.packages | conda

    @property
    def activation(self) -> dict[str, str]:
        if (self.prefix / "pyvenv.cfg").exists():
            return {"VIRTUAL_ENV": str(self.prefix)}
        return {"CONDA_PREFIX": str(self.prefix)} if (self.prefix / "conda-meta").exists() else {}

    def toolkit_folders(self) -> list[str]:
        """Returns the installed CUDA toolkit, or else the folders of NVIDIA's wheels in the environment."""
        for root in (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"):
            if root and os.path.isdir(root):
                return [root]
        wheels = (
            path for folder in self.search_path for path in sorted(Path(folder).glob("nvidia/*/include"))
        )
        return [str(path.parent) for path in wheels]

    def state(self) -> str:
        """Returns a digest that changes with any file that it can import, editable projects included."""
        folders = [Path(folder) for folder in self.search_path if os.path.isdir(folder)]
        own = [signature(folder) for folder in folders if (folder.name.endswith("-packages"))]
        linked = [folder for folder in folders if not {"lib", "lib64"} & set(folder.parts)]
        for each in distributions(path=list(self.search_path)):
            origin = json.loads(each.read_text("direct_url.json") or "{}")
            if origin.get("dir_info", {}).get("editable"):
                linked.append(Path(unquote(urlsplit(origin["url"]).path)))
        code = [
            content_digest({n: p for n, p in source_files(f).items() if p.suffix in _CODE}) for f in linked
        ]
        return digest(self.python, self.contents, own, code)


def active_python() -> str:
    """Returns the Python that the user's shell would run."""
    on_path = shutil.which("python3") or shutil.which("python")
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        prefix = os.environ.get(variable)
        if prefix and (python := shutil.which("python", path=os.path.join(prefix, "bin"))):
            return os.path.abspath(python)
    if not on_path:
        raise UsageError("There is no python3 on PATH", "Activate the environment that the program runs in.")
    return os.path.abspath(on_path)


def describe_environment(python: str, is_active: bool = False) -> Environment:
    """Asks the interpreter about itself. Raises LeakmatrixError if it is not one that a cell can use."""
    start = "import sys; sys.path[:] = filter(None, sys.path)\n"  # The user's folder may have a json.py.
    command = [python, "-B", *["-E"] * (not is_active), "-c", start + _DESCRIBE]
    detail = ""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S)
        detail = " ".join(done.stderr.decode(errors="replace").split())[-_MAX_ERROR_LENGTH:]
        facts, (executable, prefix, search_path) = map(json.loads, done.stdout.splitlines()[-2:])
        return Environment(executable, Path(prefix), tuple(search_path), Target(**facts), is_active)
    except (OSError, subprocess.TimeoutExpired) as error:
        detail = getattr(error, "strerror", "") or "it does not answer"
    except (ValueError, TypeError):
        detail = detail or "it does not run Python code"
    remedy = "Name the interpreter of a venv or conda environment on this host, of Python 3.6 or later."
    raise LeakmatrixError(f"{python} is not a working Python: {detail}", remedy)
