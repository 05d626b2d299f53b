"""Starts an agent in each Python process of a program, and then the sitecustomize that it hides."""

import importlib
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_KINDS = {"LEAKMATRIX_POOL_PEAKS": "peaks", "LEAKMATRIX_SERVER_PIPES": "server"}
_KIND = next((kind for variable, kind in _KINDS.items() if variable in os.environ), "script")

_before = set(sys.modules)
_agent = importlib.import_module("_leakmatrix." + _KIND)
_folder = os.path.dirname(os.path.abspath(getattr(sys, "argv", ["-c"])[0]))
for _name in set(sys.modules) - _before:  # The user may have a module of the same name, such as queue.py.
    if any(os.path.exists(os.path.join(_folder, _name + end)) for end in (".py", "/__init__.py")):
        del sys.modules[_name]
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]
_this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ImportError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
    _agent.start()
