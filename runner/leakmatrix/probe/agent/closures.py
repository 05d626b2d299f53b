"""Keeps a trace function from undoing what other threads write to the variables of a closure.

Before Python 3.11, a frame's variables are copied before each call of a trace function and written back
after it (python/cpython#74929). What another thread has assigned in between is lost.
"""

import functools
import sys
from typing import Any, Callable


class _CallWhenDropped(functools.partial):  # type: ignore[type-arg]
    __del__ = functools.partial.__call__


def keeping_closures(trace: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a trace function or method, so that the copy is made anew just before it is written back."""

    def guarded(*arguments: Any) -> Any:
        frame, result = arguments[-3], trace(*arguments)
        if frame.f_code.co_freevars or frame.f_code.co_cellvars:
            # Python may switch threads after a call, but not between dropping its value and a return.
            _CallWhenDropped(getattr, frame, "f_locals")
        return result

    return guarded if sys.version_info < (3, 11) else trace
