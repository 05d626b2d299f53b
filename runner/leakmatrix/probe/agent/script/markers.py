"""Finds the places in the user's code whose turns can be counted: loops, and the starts of functions."""

import ast
import os
import re
import sys
from dis import findlinestarts
from types import CodeType, FrameType
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set

_INSTALLED = re.compile(r"/(site|dist)-packages/")
_ONE_PASS = (ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign)
_REVISITS_ITS_LINE = (ast.comprehension, ast.Await, ast.Yield, ast.YieldFrom)
_CLOCKS = {"time", "monotonic", "perf_counter", "now"}
_WAITS = {"sleep", "wait", "pause", "input"}
_HARMLESS_IN_A_WAIT = _WAITS | {"print", "collect", "info", "debug", "flush", "write"}


class Marker:
    """A loop or a function. A function's turns are its calls, as of a request handler or a callback."""

    def __init__(self, file: str, line: int, last_line: int, function: Optional[str] = None) -> None:
        self.file, self.line, self.last_line, self.function = file, line, last_line, function
        self.turns = 0
        self.due = 1
        """The turn at which the recorder wants to be called next."""
        self.reads_a_clock = False
        """It may end at a set time, in which case a pause of the agent's takes turns away from it."""
        self.is_retired = False
        """It runs inside another loop, which tells more."""


class CodeMarkers(NamedTuple):
    call: Optional[Marker]
    loops: Dict[int, Marker]
    """By the line that runs once in each turn."""


def _last_line(node: ast.AST) -> int:
    return max(getattr(part, "end_lineno", None) or getattr(part, "lineno", 0) for part in ast.walk(node))


def _function_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _called_name(statement: ast.stmt) -> Optional[str]:
    value = statement.value if isinstance(statement, ast.Expr) else None
    call = value.value if isinstance(value, ast.Await) else value
    return _function_name(call) if isinstance(call, ast.Call) else None


def _only_waits(body: Sequence[ast.stmt]) -> bool:
    names = set(map(_called_name, body))
    return names <= _HARMLESS_IN_A_WAIT and bool(names & _WAITS)


def _runs_its_line_once(statement: ast.stmt) -> bool:
    is_branch = isinstance(statement, ast.If) and statement.body[0].lineno > statement.lineno
    part = getattr(statement, "test", statement) if is_branch else statement
    is_simple = (is_branch or isinstance(statement, _ONE_PASS)) and _last_line(part) == statement.lineno
    return is_simple and not any(isinstance(node, _REVISITS_ITS_LINE) for node in ast.walk(part))


def _turn_line(loop: Any) -> int:
    """Returns a line of the body that runs exactly once a turn, and otherwise the loop's own line."""
    for statement in loop.body:
        if _runs_its_line_once(statement):
            return int(statement.lineno)
        if any(isinstance(node, ast.Continue) for node in ast.walk(statement)):
            break
    # Before Python 3.10, the line of `while True` runs only once.
    is_constant = type(getattr(loop, "test", None)).__name__ in ("Constant", "NameConstant", "Num")
    return int(loop.body[0].lineno if is_constant and sys.version_info < (3, 10) else loop.lineno)


def _source(file: str) -> bytes:
    """The code of `python -c` is on the command line."""
    with open("/proc/self/cmdline" if file == "<string>" else file, "rb") as stream:
        source = stream.read()
    words = source.split(b"\0")
    return words[words.index(b"-c") + 1] if file == "<string>" else source


def _loop_marker(file: str, loop: Any) -> Marker:
    marker = Marker(file, loop.lineno, _last_line(loop.body[-1]))
    tests = [node.test for node in ast.walk(loop) if isinstance(node, (ast.While, ast.If))]
    calls = [node for test in tests for node in ast.walk(test) if isinstance(node, ast.Call)]
    marker.reads_a_clock = any(_function_name(call) in _CLOCKS for call in calls)
    return marker


def _loops(file: str) -> Dict[int, Marker]:
    try:
        tree = ast.parse(_source(file))
    except (OSError, ValueError, SyntaxError, IndexError):
        return {}
    return {
        _turn_line(node): _loop_marker(file, node)
        for node in ast.walk(tree)
        if isinstance(node, (ast.For, ast.AsyncFor, ast.While)) and not _only_waits(node.body)
    }


class Markers:
    def __init__(self, folder: str) -> None:
        """The user's own code is what lies in this folder, and is not installed there."""
        self._folder = os.path.join(folder, "")
        self._cwd = os.getcwd()
        self._is_own: Dict[str, bool] = {}
        self._loops: Dict[str, Dict[int, Marker]] = {}
        self._by_code: Dict[Any, CodeMarkers] = {}

    def path(self, file: str) -> str:
        """Before Python 3.9 a script's file name is relative, and the script may change its folder."""
        return file if file.startswith("<") else os.path.normpath(os.path.join(self._cwd, file))

    def is_own_file(self, file: str) -> bool:
        if file.startswith("<"):  # Generated code may have a new name each time, so it is not remembered.
            return False
        if file not in self._is_own:
            path = self.path(file)
            self._is_own[file] = path.startswith(self._folder) and not _INSTALLED.search(path)
        return self._is_own[file]

    def is_own(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        if file == "<string>":  # That is the code of `python -c`, or of an exec().
            return frame.f_globals.get("__name__") == "__main__" and "__file__" not in frame.f_globals
        return self.is_own_file(file)

    def of(self, code: CodeType) -> CodeMarkers:
        """Returns the markers of a code object of the user's."""
        key = code.co_filename, code.co_firstlineno, code.co_name
        if key not in self._by_code:
            self._by_code[key] = self._find(code)
        return self._by_code[key]

    def _find(self, code: CodeType) -> CodeMarkers:
        file, name = self.path(code.co_filename), code.co_name
        if name.startswith("<") and name != "<module>":  # Comprehensions build one thing; they are no loops.
            return CodeMarkers(None, {})
        if file not in self._loops:
            self._loops[file] = _loops(file)
        lines: Set[Optional[int]] = {line for _, line in findlinestarts(code)}
        loops = {line: marker for line, marker in self._loops[file].items() if line in lines}
        start = code.co_firstlineno
        return CodeMarkers(None if name == "<module>" else Marker(file, start, start, name), loops)

    def around(self, frame: Optional[FrameType]) -> Iterator[Marker]:
        """Yields the loops and functions that a frame is running inside of."""
        while frame:
            if self.is_own(frame):
                call, loops = self.of(frame.f_code)
                yield from (m for m in loops.values() if m.line <= (frame.f_lineno or 0) <= m.last_line)
                yield from [call] if call else []
            frame = frame.f_back

    def every(self) -> List[Marker]:
        calls = [markers.call for markers in self._by_code.values() if markers.call]
        return [*calls, *(marker for loops in self._loops.values() for marker in loops.values())]
