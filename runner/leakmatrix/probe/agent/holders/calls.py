"""Finds the line of the user's code during which native code takes a reference to an object.

After each line it counts the references to what the frame's variables reach. An object that has gained one
from elsewhere is a suspect, and the last census settles whether any Python object accounts for it. This
also finds strings and arrays, which the collector does not track and no census would meet.
"""

import inspect
import linecache
import os
import re
import sys
import time
import types
from collections import defaultdict
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from .layouts import Layouts
from .objects import is_a, module_of
from .roots import IsOwnFile
from .unreached import outside_references
from .variables import read_locals

_MAX_OBJECTS = 512
"""A call's arguments lie near the variables, so this many of the nearest objects are enough."""
_MAX_REFERENTS = 64
"""A few items of a large container show what happens to all of them."""
_MAX_SUSPECTS = 4096
_OWN_REFERENCES = 2
"""These are the watch's reference to a suspect, and getrefcount's."""
_MAX_CPU_SECONDS = 0.5
"""The watch slows each line by up to a millisecond, and ends after this long."""
_NOT_DATA = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.FrameType)
_CALL = re.compile(r"([A-Za-z_][\w.]*)\(")

Line = Tuple[str, int]


class Suspect(NamedTuple):
    line: Line
    references: int
    """How many references from elsewhere it had before that line."""


class _Visit:
    """The line that a frame is running, and the references as they were before it."""

    def __init__(self, line: Line, references: Dict[int, int]) -> None:
        self.line, self.references = line, references
        self.arguments: List[Any] = []


class CallWatch:
    def __init__(self, is_own_file: IsOwnFile) -> None:
        self._is_own_file = is_own_file
        self._layouts = Layouts()
        self._visits: Dict[int, _Visit] = {}
        self._callees: Dict[Line, str] = {}
        self._entered: Dict[Line, str] = {}
        self._receivers: Dict[Line, str] = {}
        self._kept: Dict[int, Any] = {}
        self._spent = 0.0
        self.suspects: Dict[int, Suspect] = {}
        self.runs: Dict[Line, int] = defaultdict(int)

    @property
    def is_open(self) -> bool:
        return self._spent < _MAX_CPU_SECONDS

    def on_event(self, frame: Any, event: str) -> None:
        """Takes an event of `sys.settrace`."""
        started = time.process_time()
        if not self._is_own_file(frame.f_code.co_filename):
            caller = self._visits.get(id(frame.f_back))
            if event == "call" and caller and len(caller.arguments) < _MAX_REFERENTS:
                caller.arguments.extend(read_locals(frame).values())
                self._callees[caller.line] = frame.f_code.co_name
                self._entered[caller.line] = str(frame.f_globals.get("__name__"))
        elif event in ("line", "return"):
            self._after_line(frame, is_last=event == "return")
        self._spent += time.process_time() - started
        if not self.is_open:
            self._visits.clear()

    def _nearby(self, frame: Any, arguments: List[Any]) -> Tuple[List[Any], Dict[int, int]]:
        """Returns the objects near a frame, and the references to them that are accounted for."""
        variables = [value for name, value in read_locals(frame).items() if not name.startswith("__")]
        has_snapshot = sys.version_info < (3, 11) and frame.f_code.co_flags & inspect.CO_OPTIMIZED
        inside: Dict[int, int] = defaultdict(int)
        for value in variables:
            inside[id(value)] += 2 if has_snapshot else 1
        found = {id(value): value for value in arguments + variables[::-1] if not is_a(value, _NOT_DATA)}
        arguments.clear()
        values = list(found.values())
        for value in values:
            for held in self._layouts.referents(value)[-_MAX_REFERENTS:]:
                inside[id(held)] += 1
                if id(held) not in found and len(values) < _MAX_OBJECTS and not is_a(held, _NOT_DATA):
                    found[id(held)] = held
                    values.append(held)
        for key in found.keys() & self._kept.keys():
            inside[key] += 1
        return values, inside

    def _after_line(self, frame: Any, is_last: bool) -> None:
        visit = self._visits.pop(id(frame), None)
        values, inside = self._nearby(frame, visit.arguments if visit else [])
        counts = outside_references(values, inside)
        references = {id(value): counts[index] for index, value in enumerate(values)}
        for value in values:
            key = id(value)
            earlier = self.suspects.get(key)
            if earlier and references[key] <= earlier.references:
                del self.suspects[key], self._kept[key]
            if key not in self.suspects and visit and len(self._kept) < _MAX_SUSPECTS:
                before = max(0, visit.references.get(key, 0))
                if references[key] > before:
                    # A line of a function that this line called is the nearer cause.
                    line = earlier.line if earlier else visit.line
                    self.suspects[key], self._kept[key] = Suspect(line, before), value
                    self._note_receiver(frame, line)
        if visit:
            self.runs[visit.line] += 1
        if not is_last:
            self._visits[id(frame)] = _Visit((frame.f_code.co_filename, frame.f_lineno), references)

    def _note_receiver(self, frame: Any, line: Line) -> None:
        """A call straight into C enters no frame, so its module is that of the name it starts with."""
        if line in self._receivers:
            return
        name = (self.call_at(line) or "").partition(".")[0]
        value = read_locals(frame).get(name, frame.f_globals.get(name))
        if is_a(value, (types.ModuleType,)):
            self._receivers[line] = str(vars(value).get("__name__"))
        elif is_a(value, (types.BuiltinFunctionType,)):
            self._receivers[line] = str(value.__module__)
        else:
            self._receivers[line] = module_of(type(value))

    def package_at(self, line: Line) -> Optional[str]:
        """Returns the third-party module that the call on a line leads into, with its version."""
        is_entered = (self.call_at(line) or "").rpartition(".")[2] == self._callees.get(line)
        name = (self._entered if is_entered else self._receivers).get(line, "").partition(".")[0]
        about = getattr(sys.modules.get(name), "__dict__", {})
        file, version = str(about.get("__file__") or ""), about.get("__version__")
        is_standard = file.startswith(os.path.dirname(os.__file__)) and "-packages" not in file
        if not file or is_standard or self._is_own_file(file):
            return None
        return f"{name} {version}" if isinstance(version, str) else name

    def drop_dead_suspects(self) -> None:
        """Lets go of the suspects that nothing else holds any more, which the program would have freed."""
        for key in list(self._kept):
            if sys.getrefcount(self._kept.get(key)) <= _OWN_REFERENCES:
                self.suspects.pop(key, None)
                self._kept.pop(key, None)

    def release(self) -> List[Any]:
        """Ends the watch, and hands over the only references that it has to the suspects."""
        kept = list(self._kept.values())
        self._kept.clear()
        self._visits.clear()
        self._layouts.clear()
        self._spent = float("inf")
        return kept

    def call_at(self, line: Line) -> Optional[str]:
        """Returns the call on a line as the user wrote it, such as "session.run"."""
        is_cached = line[0] in linecache.cache
        calls: List[str] = _CALL.findall(linecache.getline(*line))
        if not is_cached:  # The second census would take the file's lines for a leak.
            linecache.cache.pop(line[0], None)
        entered = [call for call in calls if call.rpartition(".")[2] == self._callees.get(line)]
        return next(iter(entered + calls), None)
