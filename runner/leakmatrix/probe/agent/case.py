"""Loads a Python case, and calls its functions whether they are plain or asynchronous."""

import importlib.util
import inspect
import os
import sys
import types
from typing import Any, Callable, Optional

from .awaiting import EventLoop

REFUSAL = "leakmatrix cannot run this case: "
"""The host reports a last line that begins so as an `error`, and not as the case's own failure."""

Operation = Callable[[], None]


def _load(path: str) -> Any:
    sys.argv = [path]
    sys.path[0] = os.path.dirname(path)
    name = os.path.splitext(os.path.basename(path))[0]
    name = name + "_case" if name in sys.modules else name
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not callable(getattr(module, "step", None)):
        sys.exit(f"error: {os.path.basename(path)} defines no step(state). To run a script, use `command`.")
    return module


class Case:
    def __init__(self, path: str) -> None:
        self.folder = os.path.dirname(path)
        self.events = EventLoop()
        self.state: Any = None
        self._module = _load(path)
        self.step = self._operation("step")
        self.reference: Optional[Operation] = None
        if hasattr(self._module, "reference"):
            self.reference = self._operation("reference")

    def is_own_file(self, path: str) -> bool:
        """An environment that lies inside the case's folder holds libraries, not the user's code."""
        return path.startswith(self.folder + os.sep) and "-packages/" not in path[len(self.folder) :]

    def _operation(self, name: str) -> Operation:
        function = getattr(self._module, name)

        def operation() -> None:
            result = function(self.state)
            if result is not None:
                self._complete(name, result)

        return operation

    def step_result(self) -> Any:
        return self._complete("step", self._module.step(self.state))

    def _complete(self, name: str, result: Any) -> Any:
        if inspect.isawaitable(result):
            return self.events.run(result)
        if type(result) in (types.GeneratorType, types.AsyncGeneratorType):
            remedy = "Make the generator in setup(), and have step(state) take one item from it."
            if name != "step":
                remedy = "Make it an ordinary function, with no `yield`."
            sys.exit(f"{REFUSAL}{name}() gives a generator, so calling it does not do its work. {remedy}")
        return result

    def set_up(self) -> None:
        state = self._module.setup() if hasattr(self._module, "setup") else None
        self.state = self.events.run(state) if inspect.isawaitable(state) else state

    def tear_down(self) -> None:
        if hasattr(self._module, "teardown"):
            self._operation("teardown")()
