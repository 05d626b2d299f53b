"""YAML as plain data in which every scalar is text, within limits, and with the line of every value."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import yaml

from leakmatrix.catalogue.sources import TEXT_LOADER
from leakmatrix.model.errors import UsageError
from leakmatrix.model.redact import without_credentials
from leakmatrix.model.suggestions import fold
from leakmatrix.spec.syntax import CURLY_QUOTES, QUOTE_IT, STRAIGHT_QUOTES, explain
from leakmatrix.spec.text import read_text

MAX_DEPTH = 32
MAX_VALUES = 200_000

_CHARACTERS_A_VALUE = 100  # so that aliases cannot multiply a long text for free
_MAX_WARNINGS = 5
_MAX_MESSAGE = 400
_HARMLESS_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")}


Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

log = logging.getLogger(__name__)


@dataclass
class Node:
    line: int
    data: Any
    children: dict[str | int, "Node"] = field(default_factory=dict)
    size: int = 1
    depth: int = 0
    is_bare: bool = False
    """A key in braces that has no colon, or a pair in brackets that has no braces."""

    def below(self, step: str | int) -> "Node":
        """The child that a step of a place means, also in a short form; else this node."""
        children = list(self.children.values())
        if step in self.children:
            return self.children[step]
        if isinstance(step, int):
            is_by_name = step < len(children) and all(isinstance(c.data, dict | None) for c in children)
            return children[step] if is_by_name else self
        for parent in (self, *reversed(children)):
            for key, child in reversed(parent.children.items()):
                word = child.data if isinstance(key, int) else key
                if isinstance(word, str) and fold(word) == fold(step):
                    return child
        return self


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = read_text(path)
        self._lines = [*text.split("\n"), ""]
        self._anchors: dict[str, Node] = {}
        self._warnings = 0
        try:
            self._root = self._read(yaml.parse(text, TEXT_LOADER))
        except yaml.YAMLError as error:
            line, message, remedy = explain(error, text)
            if "nesting depth" in message:  # libyaml reads ahead, and meets its own limit first
                self._too_deep(line)
            self._fail(line, message, remedy)

    @property
    def data(self) -> Any:
        return self._root.data

    def fail(self, place: Place, message: str, remedy: str = "") -> NoReturn:
        """Refuses the file, with the line that comes closest to the place."""
        self._fail(self._line(place), message, remedy)

    def warn(self, place: Place, message: str) -> None:
        """For what is valid, but may be a slip."""
        self._warnings += 1
        if self._warnings <= _MAX_WARNINGS:
            log.warning("%s:%d: warning: %s", self.path, self._line(place), message)

    def _line(self, place: Place) -> int:
        node = self._root
        for step in place:
            node = node.below(step)
        return node.line

    def _fail(self, line: int, message: str, remedy: str) -> NoReturn:
        message, half = without_credentials(message), _MAX_MESSAGE // 2
        message = f"{message[:half]}...{message[-half:]}" if len(message) > _MAX_MESSAGE else message
        raise UsageError(f"{self.path}:{line}: {message}", remedy) from None

    def _too_deep(self, line: int) -> NoReturn:
        self._fail(line, f"this is nested deeper than the limit of {MAX_DEPTH} levels", "Flatten it.")

    def _read(self, events: Iterator[Any]) -> Node:
        root = Node(1, None)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                document = self._node(next(events), events, 0)
                if document.data is not None and root.data is not None:
                    self._fail(document.line, "a second document starts here", "Remove the --- above it.")
                root = root if document.data is None else document
        return root

    def _node(self, event: Any, events: Iterator[Any], depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._fail(line, f"*{event.anchor} has no anchor above it", f"Define &{event.anchor} first.")
            return self._anchors[event.anchor]
        if event.tag and event.tag not in _HARMLESS_TAGS:
            self._fail(line, f"{event.tag} is read as a YAML tag", "Remove it, or put the value in quotes.")
        is_scalar = isinstance(event, yaml.ScalarEvent)
        node = self._scalar(line, event) if is_scalar else self._collection(line, event, events, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, line: int, event: Any) -> Node:
        text, end = event.value, event.end_mark
        if event.style == ">" and not text:
            self._fail(line, "> starts a block of text here", QUOTE_IT)
        if not event.style and text in ("", "~", "null", "Null", "NULL"):
            return Node(line, None)
        if not event.style and text[0] in CURLY_QUOTES:
            quotes = [at for at, character in enumerate(text) if character in CURLY_QUOTES]
            if len(quotes) == 1:
                self._fail(line, f"the quotes in {text!r} are not ones that YAML knows", STRAIGHT_QUOTES)
            text = text[1:-1] if quotes[-1] == len(text) - 1 else text
        after = self._lines[end.line][end.column : end.column + 40].lstrip()
        return Node(line, text, size=1 + len(text) // _CHARACTERS_A_VALUE, is_bare=not after.startswith(":"))

    def _collection(self, line: int, start: Any, events: Iterator[Any], depth: int) -> Node:
        items: list[Node] = []
        size = deepest = 0
        while depth + deepest <= MAX_DEPTH:
            if isinstance(event := next(events), yaml.CollectionEndEvent):
                break
            items.append(self._node(event, events, depth + 1))
            size, deepest = size + items[-1].size, max(deepest, items[-1].depth + 1)
            if size > MAX_VALUES:
                message = f"this expands to more than the limit of {MAX_VALUES:,} values"
                self._fail(line, message, "Use fewer aliases, or split the matrix into several files.")
        else:
            self._too_deep(line)
        is_bare = bool(start.flow_style) and start.start_mark.index == start.end_mark.index
        if not isinstance(start, yaml.MappingStartEvent):
            self._check_braces(items)
            return Node(line, [item.data for item in items], dict(enumerate(items)), size + 1, deepest)
        children = self._pairs(items)
        data = {key: child.data for key, child in children.items()}
        return Node(line, data, children, size + 1, deepest, is_bare)

    def _check_braces(self, items: list[Node]) -> None:
        """To YAML, [cuda: 11.8, cudnn: 9] is two entries."""
        pairs = [i for i in items if i.is_bare and isinstance(i.data, dict)]
        keys = {
            key: None for pair in pairs for key, value in pair.data.items() if not isinstance(value, dict)
        }
        if len(names := [key for key in keys if not re.match(r"[vV]?\d", key)]) > 1:
            message = f"without braces, {names[0]} and {names[1]} are separate entries"
            self._fail(pairs[0].line, message, "Put braces around each entry: [{a: 1, b: 2}].")

    def _pairs(self, items: list[Node]) -> dict[str | int, Node]:
        merged: dict[str | int, Node] = {}
        own: dict[str | int, Node] = {}
        before = None
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key.data, str):
                self._fail(key.line, "a key must be plain text", "Put quotes around a value with braces.")
            if key.data in own:
                message = f"{key.data} appears twice, first on line {own[key.data].line}"
                self._fail(key.line, f"duplicate key: {message}", "Merge the two.")
            if key.is_bare and value.data is None and isinstance(before, str) and ":" not in key.data:
                message = (
                    f"inside braces, the comma after {before!r} ends the value and cuts off {key.data!r}"
                )
                self._fail(
                    key.line, message, "Put a list in brackets, text in quotes, and a dot in a number."
                )
            before = value.data
            if key.data != "<<":
                own[key.data] = Node(key.line, value.data, value.children)
                continue
            for part in value.children.values() if isinstance(value.data, list) else [value]:
                if not isinstance(part.data, dict):
                    self._fail(key.line, "<< merges only mappings", "Point it at a mapping's anchor.")
                merged |= {name: child for name, child in part.children.items() if name not in merged}
        return merged | own
