"""Holds a matrix file as plain data, and reports a problem with the line that it is on."""

import logging
from pathlib import Path
from typing import Any, NoReturn

import yaml

from leakmatrix.model.errors import UsageError
from leakmatrix.model.redact import without_credentials
from leakmatrix.model.suggestions import fold
from leakmatrix.spec.loader import TOO_DEEP, Loader, line_of
from leakmatrix.spec.syntax import LineError, explain
from leakmatrix.spec.text import read_text

_MAX_WARNINGS = 5  # More would push the run's own output off the screen.
_MAX_MESSAGE_LENGTH = 400  # A message quotes the user's text, and should still fit in five lines.

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_Located = tuple[int, yaml.Node]
"""A node with its line. For a value in a mapping, that is the line of its key."""

log = logging.getLogger(__name__)


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._warnings = 0
        text = read_text(path)
        try:
            loader = Loader(text)
            self._root = loader.root()
        except LineError as error:
            self._fail(*error.args)
        except yaml.YAMLError as error:
            line, message, remedy = explain(error, text)
            # libyaml reads ahead, so it may meet its own limit first.
            self._fail(line, *(TOO_DEEP if "nesting depth" in message else (message, remedy)))
        self.data: Any = self._root and loader.construct_document(self._root)

    def fail(self, place: Place, message: str, remedy: str = "") -> NoReturn:
        """Refuses the file, with the line that comes closest to the place."""
        self._fail(self._line(place), message, remedy)

    def warn(self, place: Place, message: str) -> None:
        """Logs something that is valid but may be a mistake."""
        self._warnings += 1
        if self._warnings <= _MAX_WARNINGS:
            log.warning("%s:%d: warning: %s", self.path, self._line(place), message)

    def _line(self, place: Place) -> int:
        if not self._root:
            return 1
        found = line_of(self._root), self._root
        for step in place:
            found = _child(found[1], step) or found
        return found[0]

    def _fail(self, line: int, message: str, remedy: str) -> NoReturn:
        message, half = without_credentials(message), _MAX_MESSAGE_LENGTH // 2
        message = f"{message[:half]}...{message[-half:]}" if len(message) > _MAX_MESSAGE_LENGTH else message
        raise UsageError(f"{self.path}:{line}: {message}", remedy) from None


def _children(node: yaml.Node) -> dict[str | int, _Located]:
    if isinstance(node, yaml.MappingNode):
        return {key.value: (line_of(key), value) for key, value in node.value}
    items = node.value if isinstance(node, yaml.SequenceNode) else []
    return {index: (line_of(item), item) for index, item in enumerate(items)}


def _child(node: yaml.Node, step: str | int) -> _Located | None:
    """Finds the child that a step of a place means, also where the file uses a short form."""
    children = _children(node)
    if step in children:
        return children[step]
    nodes = [child for _, child in children.values()]
    if isinstance(step, int):
        is_by_name = all(isinstance(child, yaml.MappingNode) or child.value is None for child in nodes)
        return list(children.values())[step] if is_by_name and step < len(nodes) else None
    for parent in (node, *reversed(nodes)):
        for key, (line, child) in reversed(_children(parent).items()):
            word = child.value if isinstance(key, int) else key
            if isinstance(word, str) and fold(word) == fold(step):
                return line, child
    return None
