"""Chooses which of the user's files a case gets copies of, and which it reaches through links.

Copies protect the originals, and links cost nothing however much is behind them. Small folders and small
files come first, because those are the code, the settings and the results that programs write over.
"""

import heapq
import itertools
import os
import re
import stat
from typing import Dict, List, NamedTuple, Set, Tuple

FOLDER, COPY, LINK = "folder", "copy", "link"
UNWATCHED_LINK = "unwatched link"
"""A link to something that other programs write to, or to another place in the working copy."""
SCRATCH_MARKER = ".leakmatrix-scratch"

Entry = NamedTuple("Entry", [("kind", str), ("source", str)])
Plan = Dict[str, Entry]
"""What to make, by the original's absolute path. For a link, `source` is where it points."""
Budget = NamedTuple("Budget", [("entries", int), ("copies", int), ("size", int)])

ROOT_BUDGET = Budget(entries=8000, copies=4000, size=128 << 20)
"""This holds the source of a large project, and takes a few tenths of a second if it is used up."""
SIBLING_BUDGET = Budget(entries=300, copies=300, size=16 << 20)
"""The folders beside the root often have nothing to do with the case, so they may cost only milliseconds."""
MAX_FILE_SIZE = 64 << 20
"""A larger file is a model or a data set, and would take most of the budget."""

_TOOL_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", SCRATCH_MARKER)
_TOOL_FOLDER = re.compile(
    r"\.(git|hg|svn)|node_modules|\d{8}T\d{6}\.\d+(Z|[-+]\d+)"
)  # the last: a stored run


def is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def belongs_to_tool(folder: str) -> bool:
    """Whether this is an environment, a cache, a repository's history or a stored run."""
    return bool(_TOOL_FOLDER.fullmatch(os.path.basename(folder))) or any(
        os.path.exists(os.path.join(folder, marker)) for marker in _TOOL_MARKERS
    )


def _names(folder: str, limit: int) -> List[str]:
    with os.scandir(folder) as entries:
        return [entry.name for entry in itertools.islice(entries, limit)]


def _ancestors(path: str) -> List[str]:
    parent = os.path.dirname(path)
    return [] if parent == path else [parent, *_ancestors(parent)]


def _is_project_folder(folder: str) -> bool:
    """A home folder, a temporary folder and the top of the file system hold far more than a project."""
    is_shared = os.stat(folder).st_mode & stat.S_ISVTX
    return not is_shared and folder not in (os.sep, os.path.realpath(os.path.expanduser("~")))


class Planner:
    """`top` is the place in the working copy that stands for "/"."""

    def __init__(self, root: str, top: str) -> None:
        self.plan: Plan = {}
        self._root, self._top = root, top
        self._opened: Set[str] = set()  # A link to one of these may lead in a circle.
        self._waiting: List[Tuple[int, int, str, List[str]]] = []
        self._files: List[Tuple[int, str]] = []

    def add_root(self, folder: str, budget: Budget) -> None:
        """The folders from the root down to `folder`, where the case works, are opened at any size."""
        needed = [path for path in [folder, *_ancestors(folder)] if is_within(path, self._root)]
        self.plan.update({path: Entry(FOLDER, path) for path in [folder, *_ancestors(folder)]})
        for depth, path in enumerate(needed, 1):
            self._open(path, os.listdir(path), depth, budget.entries)
        self._spend(budget)

    def add_surroundings(self) -> None:
        """Makes paths that leave the root, such as ../data, lead where they would without a working copy."""
        for level, folder in enumerate(_ancestors(self._root)):
            try:
                names = _names(folder, ROOT_BUDGET.entries)
            except PermissionError:
                continue
            if level == 0 and _is_project_folder(folder):
                self._open(folder, [name for name in names if name[0] != "."], 1, SIBLING_BUDGET.entries)
                self._spend(SIBLING_BUDGET)
            for path in (os.path.join(folder, name) for name in names):
                self.plan.setdefault(path, Entry(UNWATCHED_LINK, path))

    def _open(self, folder: str, names: List[str], depth: int, room: int) -> None:
        self.plan[folder] = Entry(FOLDER, folder)
        self._opened.add(os.path.realpath(folder))
        for name in sorted(names, key=lambda name: (not name.endswith(".py"), name)):
            path = os.path.join(folder, name)
            if path not in self.plan:
                self.plan[path] = Entry(LINK, path)
                try:
                    self._consider(path, depth, room)
                except OSError:  # It is unreadable or has just gone, and the case will find it so too.
                    self.plan[path] = Entry(UNWATCHED_LINK, path)

    def _consider(self, path: str, depth: int, room: int) -> None:
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode):
            if status.st_size <= MAX_FILE_SIZE and os.access(path, os.R_OK):
                self._files.append((status.st_size, path))
            return
        target, is_link = os.path.realpath(path), stat.S_ISLNK(status.st_mode)
        if is_link and (is_within(target, self._root) or is_within(self._root, target)):
            self.plan[path] = Entry(UNWATCHED_LINK, self._top + target)
        elif os.path.isdir(path) and not (is_link and target in self._opened) and not belongs_to_tool(path):
            names = _names(path, room + 1)
            heapq.heappush(self._waiting, ((len(names) + 1) * depth, depth, path, names))
        elif not os.path.isfile(path):
            self.plan[path] = Entry(UNWATCHED_LINK, path)

    def _spend(self, budget: Budget) -> None:
        room = budget.entries
        while self._waiting:
            _, depth, folder, names = heapq.heappop(self._waiting)
            if len(names) <= room:
                room -= len(names)
                self._open(folder, names, depth + 1, room)
        room = budget.size
        for size, path in sorted(self._files[: budget.copies]):
            room -= size
            if room >= 0:
                self.plan[path] = Entry(COPY, path)
        self._files = []
