"""Reads the variables of a running function, on any thread, without changing what that function does."""

import ctypes
import inspect
import sys
from functools import partial
from operator import methodcaller
from typing import Any, Callable, Dict, List

_UNSHARED_REFERENCES = 3
"""These are the frame's, the reader's and getrefcount's own. `locals()` in the program would add one."""


def _call_without_switching(*calls: Callable[[], Any]) -> List[Any]:
    """No other thread can run inside map(), as long as the calls are native."""
    return list(map(methodcaller("__call__"), calls))


def read_locals(frame: Any) -> Dict[str, Any]:
    """Returns a copy of a frame's variables."""
    code = frame.f_code
    is_function = code.co_flags & inspect.CO_OPTIMIZED
    if not (is_function and (3, 11) <= sys.version_info < (3, 13)):
        return dict(frame.f_locals) if is_function or type(frame.f_locals) is dict else {}
    # A traced frame would later write its snapshot back, over what other threads have assigned to its
    # closure since. So that is done at once.
    read = partial(getattr, frame, "f_locals")
    write_back = partial(ctypes.pythonapi.PyFrame_LocalsToFast, ctypes.py_object(frame), 0)
    snapshot, _ = _call_without_switching(read, write_back)
    copy = dict(snapshot)
    # The snapshot keeps alive what the program goes on to replace, but it is the only home of exec's names.
    is_only_a_copy = copy.keys() <= {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    if is_only_a_copy and sys.getrefcount(snapshot) <= _UNSHARED_REFERENCES:
        _call_without_switching(read, write_back, snapshot.clear)
    return copy
