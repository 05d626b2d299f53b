"""Looks up functions and source lines in a binary file, with Sentry's symbolic."""

import ctypes
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from symbolic.debuginfo import Archive
from symbolic.exceptions import SymbolicError
from symbolic.symcache import SYMCACHE_LATEST_VERSION, SymCache

FORMAT = f"symcache{SYMCACHE_LATEST_VERSION}"
"""Changes when a stored table can no longer be read."""

_SUFFIX = re.compile(r"@.*|\.(cold|part|isra|constprop|lto_priv|localalias|llvm)\b.*")
"""This is a symbol's version, or the compiler's name for a part or a copy of a function."""

log = logging.getLogger(__name__)
_NO_FUNCTION = ("", "?", "_start")
"""symbolic calls the first bytes of a stripped library's code `_start`."""


class Location(NamedTuple):
    function: str | None
    file: str | None
    line: int


def write_table(binary: Path, table: Path, *, with_lines: bool = True) -> None:
    """Writes the binary's symbols and lines in a form that opens at once. It is empty if there are none."""
    with table.open("wb") as file:
        try:
            content = b"" if with_lines else _without_dwarf(binary)  # The archive only borrows these bytes.
            archive = Archive.open(bytes(binary)) if with_lines else Archive.from_bytes(content)
            for found in archive.iter_objects():
                found.make_symcache().dump_into(file)  # type: ignore[no-untyped-call]
                break
        except SymbolicError as error:
            log.debug("The symbols of %s cannot be read: %s", binary, error)


def _without_dwarf(binary: Path) -> bytes:
    """Hides the debug information, for which symbolic has no option, by renaming its main section.

    With it, symbolic names a function after its cold part, and GCC may put an empty cold part of another
    function at the same address. That befalls the interpreter's main loop, whose name must be right.
    """
    return binary.read_bytes().replace(b"debug_info\0", b"hidden_dwf\0")


class SymbolTable:
    """A table that `write_table` wrote. Its file may be removed once it is open."""

    def __init__(self, table: Path) -> None:
        self._table = SymCache.open(bytes(table)) if table.stat().st_size else None  # type: ignore[no-untyped-call]

    def callers(self, return_offset: int) -> list[Location]:
        """Returns where the call before this return address is, with inlined functions first."""
        if not self._table or not 0 < return_offset < 1 << 32:  # a table's addresses have 32 bits
            return []
        found = self._table.lookup(return_offset - 1)
        return [Location(demangle(each.symbol), each.full_path, each.line) for each in found]


def demangle(symbol: str) -> str | None:
    name = _SUFFIX.sub("", symbol)
    if not name.startswith("_Z"):
        return name if name not in _NO_FUNCTION else None
    address = _runtime_demangler()(name.encode(), None, None, None)
    if not address:
        return name
    text = ctypes.string_at(address).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return text


@cache
def _runtime_demangler() -> Callable[..., int | None]:
    """The C++ runtime is always there, since NumPy and SciPy need it."""
    function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    function.restype = ctypes.c_void_p
    return function
