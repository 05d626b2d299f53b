"""Lists the places from which a program reaches its objects, the user's own first."""

import os
import sys
import types
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Tuple

from .objects import instance_dict, is_a, module_file, module_name, module_of, public_name
from .variables import read_locals

HERE = os.path.dirname(__file__) + os.sep
_AGENT = os.path.dirname(os.path.dirname(__file__)) + os.sep

IsOwnFile = Callable[[str], bool]
Root = Tuple[str, Any]
"""A name, and the dictionary or class that it stands for."""


class Roots(NamedTuple):
    own: List[Root]
    libraries: List[Root]
    probe: List[Root]
    modules: List[Any]
    """A path never leads through a module, since each module is a root."""


def is_own_class(cls: type, is_own_file: IsOwnFile) -> bool:
    path = module_file(module_of(cls))
    return path is not None and is_own_file(path)


def scope_name(frame: Any) -> str:
    """Returns the name of a frame's variables, such as "train.main.<locals>"."""
    module, code = dict.get(frame.f_globals, "__name__"), frame.f_code
    prefix = module_name(module) + "." if type(module) is str else ""
    return "{}{}.<locals>".format(prefix, getattr(code, "co_qualname", code.co_name))


def _frames() -> Iterator[Tuple[str, Root]]:
    """Yields the file and the variables of each running frame, outermost first."""
    for innermost in sys._current_frames().values():
        stack: List[Any] = [innermost]
        while stack[-1].f_back:
            stack.append(stack[-1].f_back)
        for frame in reversed(stack):
            path = frame.f_code.co_filename
            if path.startswith(HERE):
                continue
            if frame.f_code.co_name == "<module>":  # runpy and exec run code that is in no module.
                yield path, (os.path.splitext(os.path.basename(path))[0], frame.f_globals)
            else:
                yield path, (scope_name(frame), read_locals(frame))
        stack.clear()  # It holds this very frame, which would make a cycle.
    innermost = frame = None  # type: ignore[assignment]


def find_roots(is_own_file: IsOwnFile, named: Dict[str, Any], search: Any) -> Roots:
    roots = Roots([], [], [("", search)], [])

    def group(path: str) -> List[Root]:
        return roots.probe if path.startswith(_AGENT) else roots.own if is_own_file(path) else roots.libraries

    modules = [(name, module) for name, module in list(sys.modules.items()) if is_a(module, types.ModuleType)]
    # What several modules share is named after the most public of them.
    for name, module in sorted(modules, key=lambda item: (item[0].startswith("_"), item[0].count("."))):
        names = instance_dict(module)
        roots.modules.append(module)
        home = group(module_file(name) or "<built-in>")
        home.append((module_name(name), names))
        classes = [cls for cls in list(names.values()) if is_a(cls, type) and module_of(cls) == name]
        home.extend((public_name(cls), cls) for cls in classes)
    roots.own.append(("", dict(named)))
    hooks = getattr(getattr(sys.modules.get("threading"), "_trace_hook", None), "__self__", None)
    if (module_file(module_of(type(hooks))) or "").startswith(_AGENT):  # threading holds the script agent's.
        roots.probe.append(("", hooks))
    for path, root in _frames():
        group(path).append(root)
    return roots
