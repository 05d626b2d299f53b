"""Gives the frames of a cell's stacks their functions, source lines and packages."""

import os
import tempfile
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from threading import Lock
from typing import Any, TypeVar

from leakmatrix.model.frames import UNKNOWN_FOLDER, called_names, is_interpreter, is_system, is_users
from leakmatrix.model.record import Record
from leakmatrix.model.results import Frame
from leakmatrix.probe import symbol_tables
from leakmatrix.probe.cell.symbols import fingerprint
from leakmatrix.probe.protocol import FileIdentity, IdentifyFiles
from leakmatrix.probe.session import Session
from leakmatrix.probe.symbol_tables import Location, SymbolTable, write_table
from leakmatrix.stacks.cache import Cache

_MIN_STORED_BYTES = 4 << 20
"""A smaller file is read in milliseconds. Each job builds its case anew, and those would fill the cache."""
_MAX_OPEN_TABLES = 64
"""This holds the libraries that a matrix's cells share, and lets the built cases go."""

_open_tables: OrderedDict[str, SymbolTable] = OrderedDict()
_open_tables_lock = Lock()

AnyRecord = TypeVar("AnyRecord", bound=Record)


@dataclass(frozen=True)
class Symbolizer:
    session: Session
    cache: Cache
    mounts: Mapping[str, Path]
    """The host's folder behind each folder that is mounted in the cell."""
    case_root: str
    """The mount that holds the user's files."""
    case_folder: str
    """The folder that the user's lines are named from."""
    component_of: Callable[[str], str | None]
    """Returns the axis and version that own a path in the cell."""

    def resolve(self, record: AnyRecord) -> AnyRecord:
        """Returns the record with every stack in it resolved. The cell must still be open."""
        stacks = _owners_of_stacks(data := record.model_dump())
        paths = {frame["library"] for each in stacks for frame in each["stack"] if "/" in frame["library"]}
        if not paths:
            return record
        identities = self.session.ask(IdentifyFiles(paths=sorted(paths)))
        files, original = identities.files, partial(_original, identities.copy_roots)
        tables = {path: self._table(path, identity) for path, identity in files.items()}
        packages = {path: file.package or self.component_of(original(path)) for path, file in files.items()}
        known: dict[tuple[str, int], list[Frame]] = {}
        for each in stacks:
            places = [(frame["library"], frame["offset"]) for frame in each["stack"]]
            for path, offset in set(places) - known.keys():
                found = tables[path].callers(offset) if path in tables else []
                locations = [call._replace(file=call.file and original(call.file)) for call in found]
                known[path, offset] = self._frames(original(path), offset, locations, packages.get(path))
            each["stack"] = [frame for place in places for frame in known[place]]
            if "named_calls" in each:
                each["named_calls"] = self._named_calls(each["stack"])
        return type(record).model_validate(data)

    def _frames(self, path: str, offset: int, locations: list[Location], package: str | None) -> list[Frame]:
        """Returns one frame for each inlined function, then the frame of the function that holds them."""
        bare = Frame(library=os.path.basename(path), offset=offset, package=package)
        frames = []
        for function, file, line in locations:
            source = f"{self._shown(file, path, package)}:{line}" if file and line else None
            frames.append(bare.model_copy(update={"function": function, "source": source}))
        return frames or [bare]

    def _shown(self, file: str, binary: str, package: str | None) -> str:
        """Returns a relative path for the user's own source files, and for no others."""
        file = os.path.normpath(file)
        foreign = file if os.path.isabs(file) else UNKNOWN_FOLDER + file
        roots = (self.case_root, str(self.mounts[self.case_root]))
        vendors = [mount for mount in self.mounts if not _is_in(self.case_root, mount)]
        if package or any(_is_in(file, folder) for folder in vendors) or "/site-packages/" in file:
            return foreign
        if root := next((root for root in roots if _is_in(file, root)), None):
            inside = os.path.join(self.case_root, os.path.relpath(file, root))
            return os.path.relpath(inside, self.case_folder)
        # The user may have built a program or a library elsewhere.
        is_program = ".so" not in os.path.basename(binary) and not binary.startswith(("/usr/", "/bin/"))
        is_header = file.startswith("/usr/") or "/include/" in file
        is_own = (is_program or _is_in(binary, self.case_root)) and not is_header
        return os.path.basename(file) if is_own else foreign

    def _named_calls(self, stack: Sequence[Frame]) -> list[str]:
        """Returns the names that are called on the user's line, which a stripped library does not give."""
        file, _, line = next((frame.source or "" for frame in stack if is_users(frame)), "").rpartition(":")
        source = self._on_host(os.path.normpath(os.path.join(self.case_folder, file)))
        if not file or not source.is_file() or not os.access(source, os.R_OK):
            return []
        lines = source.read_bytes().splitlines()[int(line) - 1 : int(line)]
        return called_names(b"".join(lines).decode(errors="replace"))

    def _on_host(self, path: str) -> Path:
        mount = max((mount for mount in self.mounts if _is_in(path, mount)), key=len, default=None)
        return self.mounts[mount] / os.path.relpath(path, mount) if mount else Path(path)

    def _table(self, path: str, file: FileIdentity) -> SymbolTable:
        with _open_tables_lock:
            table = _open_tables.pop(file.fingerprint, None)
        if not table:
            fill = partial(self._write_table, path, file)
            if file.size >= _MIN_STORED_BYTES:
                name = f"{symbol_tables.FORMAT}-{file.fingerprint}"
                table = SymbolTable(self.cache.folder("symbols", name, fill) / "table")
            else:
                with tempfile.TemporaryDirectory(prefix="leakmatrix-") as folder:
                    fill(Path(folder))
                    table = SymbolTable(Path(folder, "table"))
        with _open_tables_lock:
            _open_tables[file.fingerprint] = table
            if len(_open_tables) > _MAX_OPEN_TABLES:
                _open_tables.popitem(last=False)
        return table

    def _write_table(self, path: str, file: FileIdentity, folder: Path) -> None:
        """Reads the file in place if the host has it, and otherwise fetches it from the cell."""
        local, frame = self._on_host(path), Frame(library=os.path.basename(path))
        # The lines of the interpreter and of libc help nobody, and would double the size of the samples.
        write = partial(write_table, with_lines=not (is_interpreter(frame) or is_system(frame)))
        if fingerprint(str(local)) == file.fingerprint:
            write(local, folder / "table")
            return
        with tempfile.NamedTemporaryFile(dir=folder) as copy:
            copy.writelines(self.session.read_file(path, file.size))
            copy.flush()
            write(Path(copy.name), folder / "table")


def _is_in(path: str, folder: str) -> bool:
    return PurePosixPath(path).is_relative_to(folder)


def _original(copy_roots: Sequence[str], path: str) -> str:
    """Returns the path of the user's own file for one in the case's working copy."""
    return next((path.removeprefix(root) for root in copy_roots if _is_in(path, root)), path)


def _owners_of_stacks(data: Any) -> list[dict[str, Any]]:
    """Returns every part of a dumped record that has a `stack` of frames."""
    if isinstance(data, dict):
        below = [value for key, value in data.items() if key != "stack"]
        return [data] * ("stack" in data) + [found for value in below for found in _owners_of_stacks(value)]
    is_records = isinstance(data, list) and data and isinstance(data[0], dict)
    return [found for item in data for found in _owners_of_stacks(item)] if is_records else []
