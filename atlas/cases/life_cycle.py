"""Makes a step case out of an object's life cycle, and calls C libraries that return a status."""

import ctypes
import os


def loop(create, use, destroy=lambda made: None):
    """Returns `setup` and `step`. A Python object is destroyed by dropping it.

    A control sets CONTROL to `kept`, which uses one object in every step, or to `unused`, which only creates
    and destroys.
    """
    control = os.environ.get("CONTROL")

    def setup():
        return create() if control == "kept" else None

    def step(kept):
        if control == "kept":
            use(kept)
            return
        made = create()
        if control != "unused":
            use(made)
        destroy(made)

    return setup, step


def _check(status, function, arguments):
    if status:
        raise RuntimeError(f"{function.__name__} returned {status}")


class Library(ctypes.CDLL):
    """Each of its functions raises unless it returns 0."""

    def __getitem__(self, name):
        function = super().__getitem__(name)
        function.errcheck = _check
        return function


def new(function, *arguments):
    """Calls a function whose first parameter receives a handle or a pointer, and returns that."""
    handle = ctypes.c_void_p()
    function(ctypes.byref(handle), *arguments)
    return handle
