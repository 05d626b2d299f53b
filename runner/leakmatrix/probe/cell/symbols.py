"""Turns return addresses into library and function names, from the ELF files themselves."""

import bisect
import contextlib
import ctypes
import mmap
import os
import struct
from functools import lru_cache
from typing import List, Optional, Tuple

from .messages import samples
from .procfs import Mapping

_SYMBOL_TABLES, _FUNCTION, _LOAD, _INTERPRETER = (2, 11), 2, 1, 3


class Elf:
    """The defined functions of a 64-bit little-endian ELF file. Anything else has none."""

    def __init__(self, path: str) -> None:
        self._functions: List[Tuple[int, int, int]] = []
        self._segments: List[Tuple[int, int, int]] = []
        self._has_loader = False
        with contextlib.suppress(OSError, ValueError, IndexError, struct.error), open(path, "rb") as file:
            self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if self._data[:6] == b"\x7fELF\x02\x01":
                self._read()

    def _read(self) -> None:
        data = self._data
        segments_at, sections_at, segments, sections = struct.unpack_from("<QQ8xH2xH", data, 32)
        for index in range(segments):
            kind, offset, address, size = struct.unpack_from("<I4xQQ8xQ", data, segments_at + 56 * index)
            self._has_loader |= kind == _INTERPRETER
            if kind == _LOAD:
                self._segments.append((offset, size, address))
        headers = [struct.unpack_from("<4xI16xQQI", data, sections_at + 64 * i) for i in range(sections)]
        for kind, offset, size, link in headers:
            table = data[offset : offset + size] if kind in _SYMBOL_TABLES else b""
            for name, info, section, address, length in struct.iter_unpack("<IBxHQQ", table):
                if info & 15 == _FUNCTION and section:
                    self._functions.append((address, length, headers[link][1] + name))
        self._functions.sort()

    def _name(self, at: int) -> str:
        return self._data[at : self._data.find(b"\0", at)].decode("utf-8", "replace")

    @property
    def is_static(self) -> bool:
        return bool(self._segments) and not self._has_loader

    def defines(self, name: str) -> bool:
        return any(self._name(at) == name for _, _, at in self._functions)

    def address_of(self, file_offset: int) -> int:
        for offset, size, address in self._segments:
            if 0 <= file_offset - offset < size:
                return address + file_offset - offset
        return file_offset

    def function_at(self, address: int) -> Optional[str]:
        index = bisect.bisect_right(self._functions, (address, 1 << 64, 0)) - 1
        if index < 0 or address >= sum(self._functions[index][:2]):
            return None
        return demangle(self._name(self._functions[index][2]).partition("@")[0])


elf = lru_cache(maxsize=None)(Elf)


@lru_cache(maxsize=None)
def demangle(name: str) -> str:
    if name.startswith("_Z"):
        with contextlib.suppress(OSError):
            call = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
            call.restype = ctypes.c_char_p
            return (call(name.encode(), None, None, None) or name.encode()).decode("utf-8", "replace")
    return name


def frames(addresses: List[int], mappings: List[Mapping]) -> List[samples.Frame]:
    """The stack without the probe's own frames."""
    found = []
    for address in addresses:
        index = bisect.bisect_right(mappings, (address, 1 << 64)) - 1
        if index < 0 or address >= mappings[index].end or not mappings[index].path:
            found.append(samples.Frame(library="?", function=None, offset=address))
            continue
        start, _, _, offset, path = mappings[index]
        if not path.endswith("/libleakmatrix.so"):
            offset = elf(path).address_of(address - start + offset)
            function = elf(path).function_at(offset - 1)  # a return address lies after its call
            found.append(samples.Frame(library=os.path.basename(path), function=function, offset=offset))
    return found
