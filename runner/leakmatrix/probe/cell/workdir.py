"""Gives a case a private, writable copy of its root folder, so that what it writes is thrown away.

What is too large to copy is reached through a link (see workdir_plan.py). In a container the originals are
read-only, so a write through a link fails. On the local engine it succeeds, and `changed_originals` reports
it. Nothing here can stop or see a write to an absolute path, or into a folder that belongs to a tool.
"""

import contextlib
import os
import shutil
import stat
import time
from typing import Dict, Iterator, List, Tuple

from .workdir_plan import (
    COPY,
    FOLDER,
    LINK,
    ROOT_BUDGET,
    SCRATCH_MARKER,
    UNWATCHED_LINK,
    Entry,
    Planner,
    belongs_to_tool,
    is_within,
)

_MEMORY_SHARE = 8
"""In a container the copies count as the case's memory, so they may take only an eighth of its limit."""
_MAX_SEARCH_S = 2
"""After each process, linked folders are searched this long: some 100,000s of files on a local disk."""
_CLOCK_REALTIME_COARSE = 5
"""The kernel stamps files with this clock, which lags behind the exact one."""


def _state(status: os.stat_result) -> Tuple[int, ...]:
    """A copy has its original's time, so that any write changes its state."""
    if stat.S_ISDIR(status.st_mode):
        return (status.st_ino, status.st_mode)
    return (status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns)


def _remove(path: str) -> None:
    if os.path.islink(path) or not os.path.isdir(path):
        os.unlink(path)
        return
    os.chmod(path, stat.S_IRWXU)  # The case may have left it read-only.
    for name in os.listdir(path):
        _remove(os.path.join(path, name))
    os.rmdir(path)


def describe_changes(paths: List[str]) -> str:
    others = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return (
        f"Your own {paths[0]}{others} changed while the case ran. A large file or folder is linked, "
        "not copied, so a write to it is real. Write beside it instead, or run with --engine docker."
    )


class Workdir:
    """`folder` is where the case works, at or below `root`. `cwd` is its place in the working copy."""

    def __init__(self, root: str, folder: str, scratch: str, memory: int, in_container: bool) -> None:
        self._root, self._in_container = root, in_container
        self._top, self._built = os.path.join(scratch, "files"), os.path.join(scratch, "built")
        self.cwd, self.copy_roots = self._top + folder, [self._top, self._built]
        os.mkdir(self._top)
        open(os.path.join(scratch, SCRATCH_MARKER), "w").close()  # The scratch folder may be below the root.
        planner = Planner(root, self._top)
        planner.add_root(folder, ROOT_BUDGET._replace(size=min(ROOT_BUDGET.size, memory // _MEMORY_SHARE)))
        if not in_container:
            planner.add_surroundings()
        self._plan = planner.plan
        self._made: Dict[str, Tuple[int, ...]] = {}
        self._notes_use = self._links_note_their_use(os.path.join(scratch, "link"))
        self.reset()

    @staticmethod
    def _links_note_their_use(link: str) -> bool:
        """Following a link sets its access time, except on a file system that is mounted with noatime."""
        os.symlink(os.curdir, link)
        os.utime(link, (0, 0), follow_symlinks=False)
        os.stat(link)
        return os.lstat(link).st_atime > 0

    def reset(self) -> None:
        """Undoes whatever earlier processes wrote. An entry that they left alone costs one `stat`."""
        intact = {os.sep}
        for path, is_intact in self._survey(os.sep):
            if is_intact:
                intact.add(path)
            else:
                _remove(self._top + path)
        for path in sorted(self._plan.keys() - intact):
            with contextlib.suppress(FileNotFoundError):  # The user has removed the original since.
                self._make(self._top + path, self._plan[path])
                self._made[path] = _state(os.lstat(self._top + path))
        self._since = time.clock_gettime(_CLOCK_REALTIME_COARSE)

    @staticmethod
    def _make(place: str, entry: Entry) -> None:
        if entry.kind == FOLDER:
            os.mkdir(place)
        elif entry.kind == COPY:
            status = os.stat(entry.source)
            shutil.copyfile(entry.source, place)
            os.chmod(place, status.st_mode & 0o777 | stat.S_IRUSR)
            os.utime(place, ns=(status.st_atime_ns, status.st_mtime_ns))
        else:
            os.symlink(entry.source, place)
            os.utime(place, (0, 0), follow_symlinks=False)

    def _survey(self, folder: str) -> Iterator[Tuple[str, bool]]:
        """Yields each entry with whether it is as it was made, but nothing below a changed folder."""
        for name in os.listdir(self._top + folder):
            path = os.path.join(folder, name)
            is_intact = self._made.get(path) == _state(os.lstat(self._top + path))
            yield path, is_intact
            if is_intact and self._plan[path].kind == FOLDER:
                yield from self._survey(path)

    def keep_changes(self) -> None:
        """Makes what a build has written part of what each process starts from."""
        for path in [path for path, is_intact in self._survey(os.sep) if not is_intact]:
            os.makedirs(os.path.dirname(self._built + path), exist_ok=True)
            os.rename(self._top + path, self._built + path)
            self._plan = {old: entry for old, entry in self._plan.items() if not is_within(old, path)}
            self._plan[path] = Entry(UNWATCHED_LINK, self._built + path)
        self.reset()

    def as_original(self, text: str) -> str:
        """Replaces paths in the working copy with those of the user's own files."""
        return text.replace(self._top + os.sep, os.sep).replace(self._built + os.sep, os.sep)

    def changed_originals(self) -> List[str]:
        """Returns what has changed behind the links that the last process followed, relative to the root."""
        if self._in_container:
            return []
        paths = [
            path for path, entry in self._plan.items() if entry.kind == LINK and self._was_followed(path)
        ]
        changed, folders = [path for path in paths if self._is_new(path)], list(filter(os.path.isdir, paths))
        deadline = time.monotonic() + _MAX_SEARCH_S
        for folder in folders:  # The list grows as it is read, so the search is breadth first.
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if time.monotonic() > deadline:
                        break
                    if entry.is_dir(follow_symlinks=False):
                        if belongs_to_tool(entry.path):
                            continue
                        folders.append(entry.path)
                    if self._is_new(entry.path):
                        changed.append(entry.path)
        holders = {os.path.dirname(path) for path in changed}  # A new file says more than its folder.
        return sorted(os.path.relpath(path, self._root) for path in changed if path not in holders)

    def _was_followed(self, path: str) -> bool:
        """This spares the search of what the case never opened, and does not blame it for others' writes."""
        with contextlib.suppress(OSError):
            status = os.lstat(self._top + path)
            if self._notes_use and _state(status) == self._made[path]:
                return status.st_atime > 0
        return is_within(path, self._root)

    def _is_new(self, path: str) -> bool:
        with contextlib.suppress(OSError):
            return self._since <= os.stat(path).st_mtime <= time.time()
        return False
