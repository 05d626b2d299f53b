"""Writes what a case's first steps return, for measurements/output/records.py to read.

The C twins are leakmatrix_output() and the loop in include/driver.c.
"""

import collections
import json
import sys
import time
from typing import Any, BinaryIO, Iterable, List, Mapping, Optional, Tuple

from . import arrays
from .case import REFUSAL, Case

MAX_STEPS, MAX_SECONDS, ENOUGH_BYTES = 8, 2, 32 << 20
"""Later steps show an error that needs state from earlier ones. They end at the first of these limits."""
MAX_BYTES, _MAX_VALUES, _MAX_DEPTH = 256 << 20, 100_000, 32
"""The host holds a step's numbers in memory, and this much takes it a few seconds."""
_SHOWN_AS_TEXT = ("datetime", "decimal", "fractions", "pathlib", "uuid", "ipaddress")
"""The values of these modules are known by their text."""


def _items(value: Any) -> Optional[Tuple[str, Iterable[Tuple[str, Any]]]]:
    """Returns the type of a container, and what it holds with the index or attribute of each."""
    name = type(value).__name__
    if isinstance(value, Mapping) or (hasattr(value, "columns") and hasattr(value, "items")):
        return name, sorted(((f"[{_key(key)}]", item) for key, item in value.items()), key=lambda i: i[0])
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return name, (("." + field, item) for field, item in zip(value._fields, value))
    if isinstance(value, (set, frozenset)):
        value = sorted(value, key=repr)
    if isinstance(value, (list, tuple, collections.deque)):
        return f"{name} of {len(value)}", ((f"[{index}]", item) for index, item in enumerate(value))
    return None


def _key(key: Any) -> str:
    """NumPy 2 writes its scalars in another way than NumPy 1."""
    return repr(key.item() if arrays.package_of(key) == "numpy" and hasattr(key, "item") else key)


def _attributes(value: Any) -> List[Tuple[str, Any]]:
    slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
    names = sorted(name for name in {*getattr(value, "__dict__", ()), *slots} if not name.startswith("_"))
    is_code = callable(value) or isinstance(value, type(sys))
    return [] if is_code else [("." + name, getattr(value, name)) for name in names if hasattr(value, name)]


def _text(value: Any) -> Optional[str]:
    is_enum = hasattr(type(value), "__members__")
    if is_enum and hasattr(value, "name"):
        return str(value.name)
    is_known = isinstance(value, (str, int, float, range)) or arrays.package_of(value) in _SHOWN_AS_TEXT
    return str(value) if is_known and (isinstance(value, str) or not hasattr(value, "dtype")) else None


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._values, self._start = 0, file.tell()

    def _record(self, where: str, kind: str, data: bytes = b"", **more: Any) -> None:
        self._values += 1
        if self._values > _MAX_VALUES or self._file.tell() - self._start + len(data) > MAX_BYTES:
            limits = f"{MAX_BYTES >> 20} MiB or {_MAX_VALUES:,} separate values"
            sys.exit(f"{REFUSAL}step() returns more than {limits}. Return a part of it, or arrays.")
        header = json.dumps(dict(more, where=where, type=kind, size=len(data)), ensure_ascii=False)
        self._file.write(header.encode(errors="replace") + b"\n")
        self._file.write(data)

    def _numbers(self, where: str, found: arrays.Numbers) -> None:
        self._record(
            where, found.type, found.data, content=found.content, shape=found.shape, precision=found.precision
        )

    def write(self, where: str, value: Any, inside: Tuple[int, ...] = ()) -> None:
        name = type(value).__name__
        if value is None:
            return self._record(where, "None")
        if id(value) in inside or len(inside) > _MAX_DEPTH:
            return self._record(where, name, content="unread")
        numbers = arrays.from_python(value) or arrays.from_torch(value) or arrays.from_buffer(value)
        if numbers:
            return self._numbers(where, numbers)
        text = _text(value)
        if text is not None:
            name = "str" if isinstance(value, str) else name
            return self._record(where, name, text.encode(errors="backslashreplace"), content="text")
        container = _items(value)
        array = None if container else arrays.as_numpy(value)
        if array is not None:
            numbers = arrays.from_numpy(array, arrays.package_of(value))
            return self._numbers(where, numbers) if numbers else self._others(where, array, inside)
        name, items = container or (name, _attributes(value))
        self._record(where, name, content=None if container or items else "unread")
        for place, item in items:
            self.write(where + place, item, (*inside, id(value)))
        return None

    def _others(self, where: str, array: Any, inside: Tuple[int, ...]) -> None:
        """Writes an array of text, dates, records or objects as the list that it holds."""
        self.write(where, array.tolist(), (*inside, id(array)))


def record_outputs(case: Case, path: str) -> None:
    """Each result is written before the next step, which may reuse its buffers."""
    with open(path, "ab") as file:
        end = time.monotonic() + MAX_SECONDS
        for _ in range(MAX_STEPS):
            result = case.step_result()
            if result is not None:
                Writer(file).write("output", result)
            file.write(b"\n")
            file.flush()
            if time.monotonic() > end or file.tell() > ENOUGH_BYTES:
                break
