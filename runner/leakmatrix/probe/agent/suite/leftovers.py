"""Drops what pytest itself keeps from each call of a test, which would otherwise look like a leak."""

import os
import shutil
from typing import Any, List, Set


def _is_pytests_own(finalizer: Any) -> bool:
    """pytest registers a fixture's end with every wider fixture and scope that it rests on, in each call."""
    function = getattr(finalizer, "func", finalizer)
    module, name = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    return module == "_pytest.fixtures" and name in ("finish", "<lambda>")


class Leftovers:
    """Create it after a test's first call, which has set up the fixtures that outlive a call."""

    def __init__(self, item: Any, wide_fixtures: Set[Any]) -> None:
        self._item = item
        finalizers: List[List[Any]] = [fixture._finalizers for fixture in wide_fixtures]
        finalizers += [entry[0] for entry in item.session._setupstate.stack.values()]
        self._finalizers = [(each, len(each)) for each in finalizers]
        self._markers = len(item.own_markers)
        hooks = vars(item.config.hook)  # pytest 7.0 has two that remember every warning.
        self._warning_hooks = [
            hook for name, hook in hooks.items() if name.startswith("pytest_warning_") and hook.is_historic()
        ]
        self._terminal = item.config.pluginmanager.get_plugin("terminalreporter")
        self._temporary = item.config.option.basetemp
        self._folders = set(os.listdir(self._temporary)) if os.path.isdir(self._temporary) else set()

    def drop(self) -> None:
        item = self._item
        del item._report_sections[:], item.user_properties[:], item.own_markers[self._markers :]
        for hook in self._warning_hooks:
            del hook._call_history[:]
        if self._terminal:
            self._terminal.stats.clear()
        for finalizers, length in self._finalizers:
            if len(finalizers) > length:
                finalizers[length:] = [each for each in finalizers[length:] if not _is_pytests_own(each)]
        if vars(item).pop("_instance", None) is not None:
            item._obj = None  # Each call of a method gets a new instance, as each test does.
        if "tmp_path_factory" in getattr(item, "fixturenames", ()) and self._folders:
            self._remove_new_folders()

    def _remove_new_folders(self) -> None:
        """The next call then gets the same name. Python may intern each new name for good."""
        for name in set(os.listdir(self._temporary)) - self._folders:
            shutil.rmtree(os.path.join(self._temporary, name), ignore_errors=True)
