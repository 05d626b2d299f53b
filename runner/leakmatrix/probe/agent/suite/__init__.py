"""Runs pytest so that it lists its tests, or repeats each as if it were a step. cell/suite.py drives it."""

import importlib
import importlib.util
import json
import os
import sys
from typing import List

_MIN_PYTEST = 7
"""From this release, which Python 3.6 can run, a test's fixtures can be torn down apart from its module's."""
_TURNED_OFF = {"xdist": "-n0", "pytest_cov": "--no-cov"}
"""These plugins would move the tests to other processes, or trace them and keep what they see."""


def _options(scratch: str) -> List[str]:
    options = ["-qq", "--color=no", "-p", "no:randomly", "-o", "cache_dir=" + os.path.join(scratch, "cache")]
    options.append("--basetemp=" + os.path.join(scratch, "tmp"))
    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        return options
    return options + [option for name, option in _TURNED_OFF.items() if importlib.util.find_spec(name)]


def main() -> None:
    """The argument is a folder for this process. Its orders.json has the `paths`, and any `tests` to run."""
    channel, scratch = int(os.environ["LEAKMATRIX_CHANNEL"]), sys.argv[1]
    os.set_inheritable(channel, False)
    with open(os.path.join(scratch, "orders.json")) as file:
        orders = json.load(file)
    sys.path[0] = os.getcwd()  # `python -m pytest` does the same.
    if not importlib.util.find_spec("pytest"):
        sys.exit("pytest is not installed in this environment. Install it there.")
    pytest = importlib.import_module("pytest")
    if int(pytest.__version__.split(".")[0]) < _MIN_PYTEST:
        sys.exit(f"pytest {pytest.__version__} is too old. Use {_MIN_PYTEST} or later.")
    plugin = importlib.import_module(__name__ + ".plugin").Plugin(channel, orders["tests"])
    sys.argv = ["pytest", *orders["paths"]]
    status = pytest.main([*_options(scratch), *("./" + path for path in orders["paths"])], plugins=[plugin])
    sys.exit(0 if plugin.has_looped else status)
