"""Starts to follow the peaks of a process's memory pools once it has imported a framework.

Until then nothing else is imported and no thread runs, so the agent adds nothing to the process's memory.
"""

import importlib
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:  # Importing `typing` would take a megabyte.
    from typing import Any

_FRAMEWORKS = ("torch", "cupy", "jax", "pyarrow")
"""These are the modules of the adapters in pools/."""


class _Loader:
    """Stands in for a framework's loader until its module is executed."""

    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        importlib.import_module("_leakmatrix.pools.peaks").follow(module)


class _Finder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        for finder in sys.meta_path if name in _FRAMEWORKS else ():
            spec: Any = (
                finder is not self and hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            )
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)
                return spec
        return None


def start() -> None:
    sys.meta_path.insert(0, _Finder())
