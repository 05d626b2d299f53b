"""Looks up functions and source lines in a binary file, with Sentry's symbolic."""

import ctypes
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from symbolic.debuginfo import Archive
from symbolic.exceptions import SymbolicError
from symbolic.symcache import SYMCACHE_LATEST_VERSION, SymCache

FORMAT = f"v{SYMCACHE_LATEST_VERSION}"
"""Changes when a stored table can no longer be read."""

log = logging.getLogger(__name__)


class Location(NamedTuple):
    function: str | None
    file: str | None
    line: int


def write_table(binary: Path, table: Path) -> None:
    """Writes the binary's symbols and lines in a form that opens at once. It is empty if there are none."""
    with table.open("wb") as file:
        try:
            for found in Archive.open(bytes(binary)).iter_objects():
                found.make_symcache().dump_into(file)  # type: ignore[no-untyped-call]
                break
        except SymbolicError as error:
            log.debug("The symbols of %s cannot be read: %s", binary, error)


class SymbolTable:
    """A table that `write_table` wrote. Its file may be removed once it is open."""

    def __init__(self, table: Path) -> None:
        self._table = SymCache.open(bytes(table)) if table.stat().st_size else None  # type: ignore[no-untyped-call]

    def callers(self, return_offset: int) -> list[Location]:
        """Returns where the call before this return address is, with inlined functions first."""
        if not self._table or not 0 < return_offset < 1 << 32:  # a table's addresses have 32 bits
            return []
        found = self._table.lookup(return_offset - 1)
        return [Location(_demangle(each.symbol), each.full_path, each.line) for each in found]


def _demangle(symbol: str) -> str | None:
    name = symbol.partition("@")[0]
    if not name.startswith("_Z"):
        return name if name not in ("", "?") else None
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
